/* Signs messages with OpenSSL's HMAC, and accepts each signed message once.
 *
 * Any thread, no GIL. Follows "The Wire Protocol" in the Jupyter messaging spec. */
#ifndef NBP_KERNEL_SIGNER_H
#define NBP_KERNEL_SIGNER_H

#include "base/error.h"
#include "base/text.h"

enum {
    NBP_SIGNED_PARTS = 4,                /* header, parent header, metadata, content */
    NBP_SIGNATURE_CAPACITY = 2 * 64 + 1, /* 512 bits in hex, and a NUL */
    NBP_REPLAY_WINDOW = 1 << 16, /* at least this many of the latest signatures are remembered */
};

typedef struct nbp_signer nbp_signer;

/* `scheme` is "hmac-" and a digest's name in Python's hashlib. An empty `key` turns signing off. */
nbp_signer *nbp_signer_new(const char *scheme, const char *key, nbp_error *error);
void nbp_signer_destroy(nbp_signer **signer);

/* Returns false when memory runs out. */
bool nbp_signer_sign(const nbp_signer *signer, const nbp_text parts[NBP_SIGNED_PARTS],
                     char signature[NBP_SIGNATURE_CAPACITY]);
bool nbp_signer_accept(nbp_signer *signer, const nbp_text parts[NBP_SIGNED_PARTS],
                       const nbp_text *signature, nbp_error *error);

#endif
