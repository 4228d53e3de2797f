/* A way to publish to a notebook without Python. The kernel offers it, in a capsule of this name,
 * and a live report uses it. Any thread, no GIL. */
#ifndef NBP_BASE_OUTLET_H
#define NBP_BASE_OUTLET_H

#include "base/text.h"

#define NBP_OUTLET_NAME "nbprof.outlet"

typedef struct nbp_outlet nbp_outlet;
struct nbp_outlet {
    /* Takes `content`, the JSON of an update_display_data. It never waits: where the notebook has
     * fallen behind, the update is dropped. */
    void (*update)(const nbp_outlet *outlet, nbp_text *content);
};

#endif
