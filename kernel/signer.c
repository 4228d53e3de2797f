#include "kernel/signer.h"

#include <openssl/crypto.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

struct nbp_signer {
    nbp_hmac *hmac; /* NULL without a key */
    pthread_mutex_t lock;
    nbp_map recent, older; /* by a signature's first 64 bits */
};

nbp_signer *nbp_signer_new(const char *scheme, const char *key, nbp_error *error) {
    nbp_signer *signer = calloc(1, sizeof *signer);
    if (!signer) {
        nbp_fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&signer->lock, NULL);
    if (*key && !(signer->hmac = nbp_hmac_new(scheme, key, error))) {
        nbp_signer_destroy(&signer);
    }
    return signer;
}

void nbp_signer_destroy(nbp_signer **signer) {
    if (*signer) {
        nbp_hmac_destroy(&(*signer)->hmac);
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
    unsigned char digest[NBP_HMAC_CAPACITY];
    size_t size_bytes = nbp_hmac_digest(signer->hmac, parts, NBP_SIGNED_PARTS, digest);
    for (size_t at = 0; at < size_bytes; at++) {
        *signature++ = "0123456789abcdef"[digest[at] >> 4];
        *signature++ = "0123456789abcdef"[digest[at] & 15];
    }
    *signature = '\0';
    return size_bytes > 0;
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
