/* A keyed digest, on OpenSSL.
 *
 * Any thread, no GIL. Follows RFC 2104. */
#ifndef NBP_KERNEL_HMAC_H
#define NBP_KERNEL_HMAC_H

#include "base/text.h"

enum {
    NBP_HMAC_CAPACITY = 64
};

typedef struct nbp_hmac nbp_hmac;

/* Returns NULL if OpenSSL has no such digest, or when memory runs out. */
nbp_hmac *nbp_hmac_new(const char *hashlib_name, const char *key);
void nbp_hmac_destroy(nbp_hmac **hmac);

/* Digests the parts as one text. Returns the digest's size in bytes, or 0 when memory runs out. */
size_t nbp_hmac_digest(const nbp_hmac *hmac, const nbp_text *parts, size_t part_count,
                       unsigned char digest[NBP_HMAC_CAPACITY]);

#endif
