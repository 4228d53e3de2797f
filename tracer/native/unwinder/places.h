/* Finds the function and the frame rule of an instruction, and remembers them.
 *
 * One thread at a time; no GIL. Set `libc_names`, zero the rest, and begin a batch. */
#ifndef NBP_TRACER_NATIVE_UNWINDER_PLACES_H
#define NBP_TRACER_NATIVE_UNWINDER_PLACES_H

#include "base/names.h"
#include "tracer/native/unwinder/generated.h"
#include "tracer/native/unwinder/libc_names.h"

typedef struct {
    nbp_images images;
    nbp_generated generated;
    nbp_libc_names libc_names;
    nbp_names names;
    nbp_peek peek;
    /* What a batch finds out about the address space holds until the next. */
    uint64_t batch, listed_batch, generated_batch;
} nbp_places;

void nbp_places_begin_batch(nbp_places *places);
void nbp_places_free(nbp_places *places);

/* The image that holds `pc` now, or NULL. It is valid until the next call. `pc` may be a return
 * address less one, which a misread stack can make up. */
nbp_image *nbp_places_image(nbp_places *places, uintptr_t pc, bool is_return_address);

/* Valid until the next call, and NULL when memory runs out. Without `wants_name`, the function's
 * name is NULL, which spares reading the library's symbols. */
const nbp_place *nbp_places_find(nbp_places *places, nbp_image *image, uintptr_t pc,
                                 bool wants_name);

#endif
