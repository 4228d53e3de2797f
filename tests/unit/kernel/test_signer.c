#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "base/array.h"
#include "kernel/signer.h"

static nbp_text view(const char *string) {
    return (nbp_text){.bytes = (char *)string, .size_bytes = strlen(string)};
}

/* Test case 2 of RFC 4231. The digests that it lacks are from Python's hmac module. */
static void signs_the_parts_as_one_text(void **state) {
    (void)state;
    static const struct {
        const char *scheme, *signature;
    } cases[] = {
        {"hmac-sha256", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"},
        {"hmac-sha512", "164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea250554"
                        "9758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737"},
        {"hmac-sha3_256", "c7d4072e788877ae3596bbb0da73b887c9171f93095b294ae857fbe2645e1ba5"},
        {"hmac-blake2b", "6ff884f8ddc2a6586b3c98a4cd6ebdf14ec10204b6710073eb5865ade37a2643"
                         "b8807c1335d107ecdb9ffeaeb6828c4625ba172c66379efcd222c2de11727ab4"},
        {"hmac-blake2s", "90b6281e2f3038c9056af0b4a7e763cae6fe5d9eb4386a0ec95237890c104ff0"},
    };
    nbp_text parts[] = {view("what do ya "), {0}, view("want for "), view("nothing?")};
    for (size_t at = 0; at < NBP_COUNT(cases); at++) {
        nbp_signer *signer = nbp_signer_new(cases[at].scheme, "Jefe", NULL);
        char signature[NBP_SIGNATURE_CAPACITY];
        for (int use = 0; use < 2; use++) {
            assert_true(nbp_signer_sign(signer, parts, signature));
            assert_string_equal(signature, cases[at].signature);
        }
        nbp_text prefix = {.bytes = signature, .size_bytes = 32};
        assert_false(nbp_signer_accept(signer, parts, &prefix, NULL));
        nbp_signer_destroy(&signer);
    }
}

static bool accepts_number(nbp_signer *signer, int number) {
    nbp_text parts[NBP_SIGNED_PARTS] = {{.bytes = (char *)&number, .size_bytes = sizeof number}};
    char signature[NBP_SIGNATURE_CAPACITY];
    assert_true(nbp_signer_sign(signer, parts, signature));
    nbp_text text = view(signature);
    return nbp_signer_accept(signer, parts, &text, NULL);
}

static void refuses_replays_within_the_window(void **state) {
    (void)state;
    nbp_signer *signer = nbp_signer_new("hmac-md5", "key", NULL);
    for (int number = 0; number < 2 * NBP_REPLAY_WINDOW + 9; number++) {
        assert_true(accepts_number(signer, number));
        if (number >= NBP_REPLAY_WINDOW) {
            assert_false(accepts_number(signer, number - NBP_REPLAY_WINDOW));
        }
    }
    nbp_signer_destroy(&signer);
}

static void refuses_schemes_that_do_not_sign(void **state) {
    (void)state;
    assert_null(nbp_signer_new("sha256", "key", NULL));
    assert_null(nbp_signer_new("hmac-", "key", NULL));
    assert_null(nbp_signer_new("hmac-null", "key", NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(signs_the_parts_as_one_text),
                                       cmocka_unit_test(refuses_replays_within_the_window),
                                       cmocka_unit_test(refuses_schemes_that_do_not_sign)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
