/* A keyed digest, on OpenSSL.
 *
 * Any thread, no GIL. Follows RFC 2104. */
#ifndef NBP_KERNEL_HMAC_H
#define NBP_KERNEL_HMAC_H

#include "base/error.h"
#include "base/text.h"

enum {
    NBP_HMAC_CAPACITY = 64
};

typedef struct nbp_hmac nbp_hmac;

/* `scheme` is "hmac-" and a digest's name in Python's hashlib. */
nbp_hmac *nbp_hmac_new(const char *scheme, const char *key, nbp_error *error);
void nbp_hmac_destroy(nbp_hmac **hmac);

/* Digests the parts as one text. Returns the digest's size in bytes, or 0 when memory runs out. */
size_t nbp_hmac_digest(const nbp_hmac *hmac, const nbp_text *parts, size_t part_count,
                       unsigned char digest[NBP_HMAC_CAPACITY]);

#endif
