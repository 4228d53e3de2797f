/* What figure_table.h says of each figure, and arithmetic on figures, any of which may be missing.
 *
 * Any thread, no GIL. */
#ifndef NBP_TRACER_PROFILE_FIGURES_H
#define NBP_TRACER_PROFILE_FIGURES_H

#include <string.h>

#include "tracer/profile/profile.h"
#include "tracer/profile/schema.h"

typedef enum {
    NBP_IN_NS,
    NBP_IN_BYTES,
    NBP_IN_COUNT,
} nbp_figure_unit;

typedef enum {
    NBP_SCOPE_SELF,
    NBP_SCOPE_PART,
    NBP_SCOPE_SAMPLED,
    NBP_SCOPE_TOTAL,
} nbp_figure_scope;

typedef struct {
    const char *name, *title;
    nbp_figure_unit unit;
    nbp_field_role rule;
    nbp_figure_scope scope;
    bool is_compared, is_weight;
} nbp_figure;

extern const nbp_figure nbp_figure_table[NBP_FIGURE_COUNT];

/* Two values as one, by a rule for numbers: a sum, a maximum, an error or an instant. NBP_NONE only
 * where neither was measured. */
int64_t nbp_combine(nbp_field_role rule, int64_t one, int64_t other);

/* Every figure NBP_NONE. */
nbp_figures nbp_no_figures(void);

/* Combines each figure by its rule. */
void nbp_figures_add(nbp_figures *sum, const nbp_figures *more);

/* A figure that call paths do not have reads as NBP_NONE, and is not set. */
nbp_figures nbp_path_figures(const nbp_call_path_row *from);
void nbp_path_set_figures(nbp_call_path_row *to, const nbp_figures *from);

static inline int64_t nbp_larger(int64_t one, int64_t other) {
    return one > other ? one : other;
}

/* NBP_NONE only where neither was measured. A file may hold any number, so this saturates. */
static inline int64_t nbp_plus(int64_t one, int64_t other) {
    if (one < 0 || other < 0) {
        return nbp_larger(nbp_larger(one, other), NBP_NONE);
    }
    return one > INT64_MAX - other ? INT64_MAX : one + other;
}

/* Never below 0. */
static inline int64_t nbp_minus(int64_t one, int64_t other) {
    return nbp_larger(nbp_larger(one, 0) - nbp_larger(other, 0), 0);
}

/* The wall time less the probes' cost. */
static inline int64_t nbp_run_ns(const nbp_profile *profile) {
    return nbp_minus(profile->wall_ns, profile->overhead_ns);
}

/* `amount` × `part` / `whole`, from 0 to `amount`. */
static inline int64_t nbp_portion(int64_t amount, int64_t part, int64_t whole) {
    if (amount <= 0 || part <= 0) {
        return 0;
    }
    double scaled = (double)amount * ((double)part / (double)nbp_larger(whole, part));
    return scaled < (double)amount ? (int64_t)scaled : amount;
}

/* Its times are then that worker's, and no part of its function's self_ns or total_ns. */
static inline bool nbp_is_of_worker(const nbp_call_path_row *path) {
    return path->pid != NBP_NONE;
}

/* A root has an empty path, and the row for ops outside any module has "-". */
static inline bool nbp_has_path(const nbp_layer_row *layer) {
    return layer->path && *layer->path && strcmp(layer->path, "-") != 0;
}

/* Whether the row is a region of record_function, whose path ends in "[its name]". */
static inline bool nbp_is_region(const nbp_layer_row *layer) {
    size_t path_bytes = layer->path ? strlen(layer->path) : 0,
           name_bytes = layer->name ? strlen(layer->name) : 0;
    const char *step =
        path_bytes >= name_bytes + 2 ? layer->path + path_bytes - name_bytes - 2 : "";
    return layer->name && *step == '[' && strncmp(step + 1, layer->name, name_bytes) == 0 &&
           step[name_bytes + 1] == ']';
}

#endif
