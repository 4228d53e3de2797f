/* The figures that collectors hand over, each against the site where it arose.
 *
 * The line and function views roll them up by the rules of figure_table.h, and know no collector.
 * One thread, while a profile is filled; no GIL. A zeroed one is empty. */
#ifndef NBP_TRACER_RECORDING_SITE_FIGURES_H
#define NBP_TRACER_RECORDING_SITE_FIGURES_H

#include "tracer/profile/figures.h"
#include "tracer/recording/site.h"

typedef struct {
    nbp_site site;
    nbp_figure_id figure;
    int64_t value;
} nbp_site_value;

/* A row of the chains (see chains.h), or a function of the call tree. */
typedef struct {
    uint32_t number;
    bool is_function;
} nbp_row_id;

typedef struct {
    nbp_row_id row;
    nbp_figure_id figure;
    int64_t value;
} nbp_row_value;

typedef struct {
    NBP_ARRAY(nbp_site_value) values;
    NBP_ARRAY(nbp_row_value) totals;
    bool is_measured[NBP_FIGURE_COUNT];
} nbp_site_figures;

/* Says that `figure` was measured, so that a row without any of it has 0 rather than NBP_NONE. */
static inline void nbp_site_figures_declare(nbp_site_figures *figures, nbp_figure_id figure) {
    figures->is_measured[figure] = true;
}

/* `value` is the site's own, without what it called, and is not negative. A site may be given any
 * number of times. Only a declared figure reaches the rows. False when memory runs out. */
static inline bool nbp_site_figures_add(nbp_site_figures *figures, nbp_site site,
                                        nbp_figure_id figure, int64_t value) {
    nbp_site_value *added = nbp_array_push(&figures->values);
    if (added) {
        *added = (nbp_site_value){site, figure, value};
    }
    return added != NULL;
}

/* For a figure of scope TOTAL that does not follow from the sites' values, such as a peak. */
static inline bool nbp_site_figures_set_total(nbp_site_figures *figures, nbp_row_id row,
                                              nbp_figure_id figure, int64_t value) {
    nbp_row_value *added = nbp_array_push(&figures->totals);
    if (added) {
        *added = (nbp_row_value){row, figure, value};
    }
    return added != NULL;
}

static inline void nbp_site_figures_free(nbp_site_figures *figures) {
    nbp_array_free(&figures->totals);
    nbp_array_free(&figures->values);
}

#endif
