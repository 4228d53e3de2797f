/* The labels that a program gave to record_function, in bounded memory.
 *
 * Labels that differ only in their numbers share a pattern: "step 7" has "step *". Once a pattern
 * has too many labels, its numbers are taken for a counter, and it stands for them all.
 * No lock and no GIL. A zeroed one is empty. */
#ifndef NBP_TRACER_LAYERS_REGIONS_H
#define NBP_TRACER_LAYERS_REGIONS_H

#include "base/array.h"
#include "base/names.h"

enum {
    NBP_NO_REGION = 0,
    NBP_LABELS_PER_PATTERN = 16,
    NBP_MOST_REGIONS = 512, /* any more share "(other regions)" */
};

typedef struct {
    const char *label;
    uint32_t pattern;     /* the region that has its pattern for a label; or NBP_NO_REGION */
    uint32_t label_count; /* of a pattern: stops at one more than NBP_LABELS_PER_PATTERN */
} nbp_region;

typedef struct {
    NBP_ARRAY(nbp_region) rows; /* a region is its index here, plus one */
    nbp_map by_label;
    nbp_names labels;
} nbp_regions;

/* NBP_NO_REGION when memory runs out. */
uint32_t nbp_regions_find(nbp_regions *regions, const char *label);

/* The name of the region's row: its label, or its pattern if that turned out to hold a counter. */
const char *nbp_regions_name(const nbp_regions *regions, uint32_t region);

void nbp_regions_free(nbp_regions *regions);

#endif
