/* What the tracer packs into the sites that it hands to the device back ends. Any thread, no GIL.
 */
#ifndef NBP_TRACER_RECORDING_SITE_H
#define NBP_TRACER_RECORDING_SITE_H

#include "tracer/device/devices.h"

enum {
    NBP_SITE_FIELD_BITS = 21
};

static inline nbp_site nbp_site_of(uint32_t chain, uint32_t call_path, uint32_t layer_account) {
    return ((nbp_site)layer_account << NBP_SITE_FIELD_BITS | call_path) << NBP_SITE_FIELD_BITS |
           (chain >> NBP_SITE_FIELD_BITS ? 0 : chain);
}

static inline uint32_t nbp_site_chain(nbp_site site) {
    return (uint32_t)site & ((1U << NBP_SITE_FIELD_BITS) - 1);
}

static inline uint32_t nbp_site_call_path(nbp_site site) {
    return nbp_site_chain(site >> NBP_SITE_FIELD_BITS);
}

static inline uint32_t nbp_site_layer_account(nbp_site site) {
    return (uint32_t)(site >> 2 * NBP_SITE_FIELD_BITS);
}

#endif
