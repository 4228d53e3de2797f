#include "tracer/layers/regions.h"

#include "tracer/layers/label.h"

#include <string.h>

static const char digits[] = "0123456789";

static void set_pattern(nbp_label *pattern, const char *label) {
    nbp_label_set(pattern, "");
    while (*label) {
        size_t digit_count = strspn(label, digits);
        nbp_label_add(pattern, digit_count ? "*" : (char[]){*label, '\0'});
        label += digit_count ? digit_count : 1;
    }
}

/* As in "ProfilerStep#12". */
static bool ends_in_counter(const char *label) {
    const char *mark = strrchr(label, '#');
    return mark && mark[1] && !mark[1 + strspn(mark + 1, digits)];
}

static uint32_t known(const nbp_regions *regions, const char *label) {
    return (uint32_t)nbp_map_get(&regions->by_label, nbp_label_key(0, label));
}

static uint32_t find_or_add(nbp_regions *regions, const char *label, uint32_t pattern) {
    uint32_t region = known(regions, label);
    if (!region && regions->rows.count >= NBP_MOST_REGIONS) {
        label = "(other regions)";
        pattern = NBP_NO_REGION;
        region = known(regions, label);
    }
    if (region) {
        return region;
    }
    const char *kept = nbp_names_keep(&regions->labels, label);
    nbp_region *row = kept ? nbp_array_push(&regions->rows) : NULL;
    if (!row) {
        return NBP_NO_REGION;
    }
    *row = (nbp_region){.label = kept, .pattern = pattern};
    region = (uint32_t)regions->rows.count;
    return nbp_map_put(&regions->by_label, nbp_label_key(0, label), region) ? region
                                                                            : NBP_NO_REGION;
}

static bool is_counter(const nbp_regions *regions, uint32_t pattern) {
    return pattern && regions->rows.items[pattern - 1].label_count > NBP_LABELS_PER_PATTERN;
}

uint32_t nbp_regions_find(nbp_regions *regions, const char *label) {
    nbp_label cut, shape;
    nbp_label_set(&cut, label);
    uint32_t region = known(regions, cut.text);
    if (region) {
        uint32_t pattern = regions->rows.items[region - 1].pattern;
        return is_counter(regions, pattern) ? pattern : region;
    }
    set_pattern(&shape, cut.text);
    uint32_t pattern = find_or_add(regions, shape.text, NBP_NO_REGION);
    if (!pattern || strcmp(shape.text, cut.text) == 0 || ends_in_counter(cut.text) ||
        is_counter(regions, pattern)) {
        return pattern;
    }
    regions->rows.items[pattern - 1].label_count++;
    return is_counter(regions, pattern) ? pattern : find_or_add(regions, cut.text, pattern);
}

const char *nbp_regions_name(const nbp_regions *regions, uint32_t region) {
    uint32_t pattern = regions->rows.items[region - 1].pattern;
    return regions->rows.items[(is_counter(regions, pattern) ? pattern : region) - 1].label;
}

void nbp_regions_free(nbp_regions *regions) {
    nbp_array_free(&regions->rows);
    nbp_map_free(&regions->by_label);
    nbp_names_free(&regions->labels);
}
