#include "kernel/signer.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

struct nbp_signer {
    EVP_MAC_CTX *hmac; /* has taken the key, and is copied for each message; NULL without a key */
    pthread_mutex_t lock;
    nbp_map recent, older; /* by a signature's first 64 bits */
};

static EVP_MAC_CTX *new_hmac(const char *hashlib_name, const char *key) {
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

nbp_signer *nbp_signer_new(const char *scheme, const char *key, nbp_error *error) {
    nbp_signer *signer = calloc(1, sizeof *signer);
    if (!signer) {
        nbp_fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&signer->lock, NULL);
    if (*key && (strncmp(scheme, "hmac-", 5) != 0 || !(signer->hmac = new_hmac(scheme + 5, key)))) {
        nbp_error_set(error, NBP_ERROR_VALUE,
                      "unknown signature_scheme \"%s\"; the usual one is hmac-sha256", scheme);
        nbp_signer_destroy(&signer);
    }
    return signer;
}

void nbp_signer_destroy(nbp_signer **signer) {
    if (*signer) {
        EVP_MAC_CTX_free((*signer)->hmac);
        pthread_mutex_destroy(&(*signer)->lock);
        nbp_map_free(&(*signer)->recent);
        nbp_map_free(&(*signer)->older);
        free(*signer);
        *signer = NULL;
    }
}

bool nbp_signer_sign(const nbp_signer *signer, const nbp_text parts[NBP_SIGNED_PARTS],
                     char signature[NBP_SIGNATURE_CAPACITY]) {
    *signature = '\0';
    if (!signer->hmac) {
        return true;
    }
    EVP_MAC_CTX *hmac = EVP_MAC_CTX_dup(signer->hmac);
    bool done = hmac;
    for (size_t at = 0; done && at < NBP_SIGNED_PARTS; at++) {
        done = EVP_MAC_update(hmac, (const unsigned char *)nbp_text_string(&parts[at]),
                              parts[at].size_bytes);
    }
    unsigned char digest[NBP_SIGNATURE_CAPACITY / 2];
    size_t size_bytes = 0;
    done = done && EVP_MAC_final(hmac, digest, &size_bytes, sizeof digest);
    EVP_MAC_CTX_free(hmac);
    for (size_t at = 0; done && at < size_bytes; at++) {
        *signature++ = "0123456789abcdef"[digest[at] >> 4];
        *signature++ = "0123456789abcdef"[digest[at] & 15];
    }
    *signature = '\0';
    return done;
}

static bool remember(nbp_signer *signer, uint64_t mark, nbp_error *error) {
    if (nbp_map_get(&signer->recent, mark) || nbp_map_get(&signer->older, mark)) {
        return nbp_fail(error, NBP_ERROR_VALUE, "it is a replay of an earlier message");
    }
    if (signer->recent.count == NBP_REPLAY_WINDOW) {
        nbp_map_free(&signer->older);
        signer->older = signer->recent;
        signer->recent = (nbp_map){0};
    }
    return nbp_map_put(&signer->recent, mark, 1) || nbp_fail_memory(error);
}

bool nbp_signer_accept(nbp_signer *signer, const nbp_text parts[NBP_SIGNED_PARTS],
                       const nbp_text *signature, nbp_error *error) {
    if (!signer->hmac) {
        return true;
    }
    if (!signature->size_bytes) {
        return nbp_fail(error, NBP_ERROR_VALUE, "it is not signed");
    }
    char expected[NBP_SIGNATURE_CAPACITY];
    if (!nbp_signer_sign(signer, parts, expected)) {
        return nbp_fail_memory(error);
    }
    if (signature->size_bytes != strlen(expected) ||
        CRYPTO_memcmp(signature->bytes, expected, signature->size_bytes) != 0) {
        return nbp_fail(error, NBP_ERROR_VALUE, "its signature is wrong");
    }
    expected[16] = '\0';
    pthread_mutex_lock(&signer->lock);
    bool fresh = remember(signer, strtoull(expected, NULL, 16), error);
    pthread_mutex_unlock(&signer->lock);
    return fresh;
}
