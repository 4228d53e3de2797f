#include "kernel/hmac.h"

#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first use of EVP sets up all of OpenSSL's algorithms, which takes 2 MB. So SHA-256, Jupyter's
 * default, goes to the older functions for that one digest, unless OpenSSL was built without them.
 */
#ifndef OPENSSL_NO_DEPRECATED_3_0
#define HAS_DIRECT_SHA256
#endif

/* The states are those after the key, and are copied for each message. */
struct nbp_hmac {
    EVP_MAC_CTX *general;
#ifdef HAS_DIRECT_SHA256
    SHA256_CTX inner, outer; /* in use when `general` is NULL */
#endif
};

#ifdef HAS_DIRECT_SHA256
static void start_sha256(SHA256_CTX *state, const void *key, size_t key_bytes, unsigned char pad) {
    unsigned char block[SHA256_CBLOCK] = {0};
    if (key_bytes > sizeof block) {
        SHA256_Init(state);
        SHA256_Update(state, key, key_bytes);
        SHA256_Final(block, state);
    } else {
        memcpy(block, key, key_bytes);
    }
    for (size_t at = 0; at < sizeof block; at++) {
        block[at] ^= pad;
    }
    SHA256_Init(state);
    SHA256_Update(state, block, sizeof block);
}

static size_t digest_sha256(const nbp_hmac *hmac, const nbp_text *parts, size_t part_count,
                            unsigned char *digest) {
    SHA256_CTX state = hmac->inner;
    for (size_t at = 0; at < part_count; at++) {
        SHA256_Update(&state, nbp_text_string(&parts[at]), parts[at].size_bytes);
    }
    SHA256_Final(digest, &state);
    state = hmac->outer;
    SHA256_Update(&state, digest, SHA256_DIGEST_LENGTH);
    SHA256_Final(digest, &state);
    return SHA256_DIGEST_LENGTH;
}
#endif

static EVP_MAC_CTX *new_general(const char *hashlib_name, const char *key) {
    char digest[64];
    snprintf(digest, sizeof digest, "%s%s", hashlib_name,
             strcmp(hashlib_name, "blake2b") == 0   ? "512"
             : strcmp(hashlib_name, "blake2s") == 0 ? "256"
                                                    : "");
    for (char *at = digest; (at = strchr(at, '_'));) {
        *at = '-';
    }
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    EVP_MAC_CTX *keyed = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    OSSL_PARAM settings[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                             OSSL_PARAM_END};
    /* A signature shorter than MD5's, as of the "null" digest, would prove nothing. */
    if (keyed && EVP_MAC_init(keyed, (const unsigned char *)key, strlen(key), settings) &&
        EVP_MAC_CTX_get_mac_size(keyed) >= 16) {
        return keyed;
    }
    EVP_MAC_CTX_free(keyed);
    ERR_clear_error();
    return NULL;
}

nbp_hmac *nbp_hmac_new(const char *scheme, const char *key, nbp_error *error) {
    nbp_hmac *hmac = calloc(1, sizeof *hmac);
    if (!hmac) {
        nbp_fail_memory(error);
        return NULL;
    }
#ifdef HAS_DIRECT_SHA256
    if (strcmp(scheme, "hmac-sha256") == 0) {
        start_sha256(&hmac->inner, key, strlen(key), 0x36);
        start_sha256(&hmac->outer, key, strlen(key), 0x5c);
        return hmac;
    }
#endif
    hmac->general = strncmp(scheme, "hmac-", 5) == 0 ? new_general(scheme + 5, key) : NULL;
    if (!hmac->general) {
        nbp_error_set(error, NBP_ERROR_VALUE,
                      "unknown signature_scheme \"%s\"; the usual one is hmac-sha256", scheme);
        nbp_hmac_destroy(&hmac);
    }
    return hmac;
}

void nbp_hmac_destroy(nbp_hmac **hmac) {
    if (*hmac) {
        EVP_MAC_CTX_free((*hmac)->general);
        free(*hmac);
        *hmac = NULL;
    }
}

size_t nbp_hmac_digest(const nbp_hmac *hmac, const nbp_text *parts, size_t part_count,
                       unsigned char digest[NBP_HMAC_CAPACITY]) {
#ifdef HAS_DIRECT_SHA256
    if (!hmac->general) {
        return digest_sha256(hmac, parts, part_count, digest);
    }
#endif
    EVP_MAC_CTX *context = EVP_MAC_CTX_dup(hmac->general);
    bool done = context;
    for (size_t at = 0; done && at < part_count; at++) {
        done = EVP_MAC_update(context, (const unsigned char *)nbp_text_string(&parts[at]),
                              parts[at].size_bytes);
    }
    size_t size_bytes = 0;
    done = done && EVP_MAC_final(context, digest, &size_bytes, NBP_HMAC_CAPACITY);
    EVP_MAC_CTX_free(context);
    return done ? size_bytes : 0;
}
