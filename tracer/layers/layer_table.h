/* The modules and regions that ran, and the accounts that their time goes to.
 *
 * A layer is a module under the module that called it, whatever regions lie between the two, so
 * regions change no layer's path. The tree that is reported has both, and is made of branches: a
 * model that ran in the regions "train" and "test" is one layer, and two branches.
 * An account is a branch's own forward code, its own backward code, or an op within another
 * account. The table is bounded, however long the run. No lock and no GIL. */
#ifndef NBP_TRACER_LAYERS_LAYER_TABLE_H
#define NBP_TRACER_LAYERS_LAYER_TABLE_H

#include "base/array.h"
#include "base/names.h"
#include "tracer/layers/label.h"
#include "tracer/layers/regions.h"

enum {
    NBP_OUTSIDE = 0,           /* the layer, branch and forward account of what ran in no module */
    NBP_MOST_LAYERS = 1 << 16, /* and as many branches */
    NBP_MOST_ACCOUNTS = 1 << 18,
    /* Calls of one op in one account get rows by their arguments, then by their tensors alone, and
     * then share one row. */
    NBP_EXACT_FORMS = 64,
    NBP_SHAPED_FORMS = 192,
};

typedef struct {
    const char *name, *path;
    uint32_t parent; /* NBP_OUTSIDE for a root */
    uint32_t depth, latest_branch;
    bool is_compiled;
} nbp_layer;

typedef struct {
    uint32_t layer;  /* for a region, the layer that it is in */
    uint32_t region; /* NBP_NO_REGION for a module */
    uint32_t parent; /* NBP_OUTSIDE for a root */
    uint32_t depth;
    uint32_t account; /* the forward one; the backward one follows it */
    int64_t calls;
} nbp_branch;

typedef struct {
    const char *name; /* NULL for a branch's own */
    uint32_t branch, parent;
    int64_t calls, self_ticks;
    bool is_backward;
} nbp_account;

/* One call of an op. */
typedef struct nbp_op nbp_op;
struct nbp_op {
    const char *name;
    void (*add_arguments)(nbp_label *label, const nbp_op *op, bool with_numbers);
    const void *record; /* tells it from the thread's other running ops */
};

typedef struct {
    NBP_ARRAY(nbp_layer) layers; /* a parent stands before its children, in all three */
    NBP_ARRAY(nbp_branch) branches;
    NBP_ARRAY(nbp_account) accounts;
    nbp_regions regions;
    nbp_map branch_by_key, account_by_label, forms_by_name;
    nbp_names names;
    bool has_folded_forms, is_full;
} nbp_layer_table;

/* For a zeroed table. False when memory runs out. */
bool nbp_layer_table_init(nbp_layer_table *table);
void nbp_layer_table_free(nbp_layer_table *table);

/* Takes the name, path, parent and is_compiled. Returns NBP_OUTSIDE when there is no room. */
uint32_t nbp_layer_table_add(nbp_layer_table *table, nbp_layer layer);

/* These two give the branch that a thread enters from the branch `from`, or NBP_OUTSIDE when there
 * is no room. With `is_recomputed`, the region may have run anywhere above `from`. */
uint32_t nbp_layer_table_find_module(nbp_layer_table *table, uint32_t from, uint32_t layer);
uint32_t nbp_layer_table_find_region(nbp_layer_table *table, uint32_t from, const char *label,
                                     bool is_recomputed);

/* The account of `op` within the account `parent`; or `parent`, when there is no room. */
uint32_t nbp_layer_table_find_op(nbp_layer_table *table, uint32_t parent, const nbp_op *op);

static inline uint32_t nbp_branch_account(const nbp_layer_table *table, uint32_t branch,
                                          bool is_backward) {
    return table->branches.items[branch].account + is_backward;
}

static inline uint32_t nbp_account_layer(const nbp_layer_table *table, uint32_t account) {
    return table->branches.items[table->accounts.items[account].branch].layer;
}

#endif
