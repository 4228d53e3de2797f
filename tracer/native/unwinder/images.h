/* The process's executable memory, as /proc/self/maps lists it. An image is one such mapping: the
 * code of a library, or anonymous memory into which a compiler has put code.
 *
 * One thread at a time; no GIL. A zeroed nbp_images is empty. */
#ifndef NBP_TRACER_NATIVE_UNWINDER_IMAGES_H
#define NBP_TRACER_NATIVE_UNWINDER_IMAGES_H

#include "base/map.h"
#include "tracer/linux/peek.h"
#include "tracer/native/unwinder/frame_rule.h"
#include "tracer/native/unwinder/symbols.h"
#include "tracer/native/unwinder/unwinder.h"

enum {
    /* So much of a file's start tells it from another: its headers, and usually its build id. */
    NBP_IMAGE_HEAD_BYTES = 2048
};

/* What is known of one instruction. */
typedef struct {
    nbp_native_function function;
    nbp_frame_rule *rule; /* may be NULL */
    bool is_guess;        /* the rule comes from prologue.h */
} nbp_place;

typedef struct {
    uintptr_t start, end, file_offset, inode;
    uintptr_t head_address; /* where the start of its file is mapped; 0 for generated code */
    char *path;

    /* From nbp_image_inspect. */
    char *head;
    uintptr_t bias, frame_index;

    /* The unwinder's caches. */
    nbp_symbols symbols;
    bool has_read_symbols, was_searched_for_compiler;
    uint64_t checked_batch;
    NBP_ARRAY(nbp_place) places;
    nbp_map place_index; /* by address, to a position plus one */
} nbp_image;

typedef NBP_ARRAY(nbp_image) nbp_images;

/* Reads the list again, which moves the images. One that is still there keeps its caches. */
void nbp_images_refresh(nbp_images *images);
void nbp_images_free(nbp_images *images);

/* May be NULL. */
nbp_image *nbp_images_find(const nbp_images *images, uintptr_t address);

/* Reads a library's headers, if they are new. Returns false if they are gone, or are not those that
 * it read before: the library was unloaded, and the list is out of date. */
bool nbp_image_inspect(nbp_image *image, const nbp_peek *peek);

/* Opens the file of an inspected image. -1 if that is gone, or is no longer what was loaded. */
int nbp_image_open(const nbp_image *image);

void nbp_image_forget_places(nbp_image *image);

#endif
