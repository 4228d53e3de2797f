#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <openssl/evp.h>
#include <string.h>

#include "kernel/hmac.h"

enum {
    LONGEST = 200 /* past the block size of each digest below */
};

static void compare(const char *scheme, const char *key, char *text, size_t text_bytes) {
    unsigned char expected[NBP_HMAC_CAPACITY], digest[NBP_HMAC_CAPACITY];
    size_t expected_bytes = 0, half = text_bytes / 2;
    assert_non_null(EVP_Q_mac(NULL, "HMAC", NULL, scheme + strlen("hmac-"), NULL, key, strlen(key),
                              (unsigned char *)text, text_bytes, expected, sizeof expected,
                              &expected_bytes));
    nbp_text parts[] = {{.bytes = text, .size_bytes = half},
                        {0},
                        {.bytes = text + half, .size_bytes = text_bytes - half}};
    nbp_hmac *hmac = nbp_hmac_new(scheme, key, NULL);
    for (int use = 0; use < 2; use++) {
        assert_int_equal(nbp_hmac_digest(hmac, parts, 3, digest), expected_bytes);
        assert_memory_equal(digest, expected, expected_bytes);
    }
    nbp_hmac_destroy(&hmac);
}

static void agrees_with_openssl_at_each_length_of_key_and_text(void **state) {
    (void)state;
    char bytes[LONGEST + 1] = {0};
    for (int at = 0; at < LONGEST; at++) {
        bytes[at] = (char)(255 - at);
    }
    for (size_t key_bytes = 1; key_bytes <= LONGEST; key_bytes++) {
        for (size_t text_bytes = 0; text_bytes <= LONGEST; text_bytes++) {
            compare("hmac-sha256", bytes + LONGEST - key_bytes, bytes, text_bytes);
        }
        compare("hmac-sha512", bytes + LONGEST - key_bytes, bytes, key_bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_openssl_at_each_length_of_key_and_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
