/* The modules that ran, and the accounts that their time goes to.
 *
 * An account is a layer's own forward code, its own backward code, or an op within another account.
 * The table is bounded, however long the run. No lock and no GIL. */
#ifndef NBP_TRACER_LAYERS_LAYER_TABLE_H
#define NBP_TRACER_LAYERS_LAYER_TABLE_H

#include "base/array.h"
#include "base/names.h"
#include "tracer/layers/label.h"

enum {
    NBP_OUTSIDE = 0, /* the layer of what ran in no module, and its forward account */
    NBP_MOST_LAYERS = 1 << 16,
    NBP_MOST_ACCOUNTS = 1 << 18,
    /* Calls of one op in one account get rows by their arguments, then by their tensors alone, and
     * then share one row. */
    NBP_EXACT_FORMS = 64,
    NBP_SHAPED_FORMS = 192,
};

typedef struct {
    const char *name, *path;
    uint32_t parent; /* NBP_OUTSIDE for a root */
    uint32_t depth;
    uint32_t account; /* the forward one; the backward one follows it */
    int64_t calls;
    bool is_compiled;
} nbp_layer;

typedef struct {
    const char *name; /* NULL for a layer's own */
    uint32_t layer, parent;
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
    NBP_ARRAY(nbp_layer) layers; /* a parent stands before its children, in both */
    NBP_ARRAY(nbp_account) accounts;
    nbp_map account_by_label, forms_by_name;
    nbp_names names;
    bool has_folded_forms, is_full;
} nbp_layer_table;

/* For a zeroed table. False when memory runs out. */
bool nbp_layer_table_init(nbp_layer_table *table);
void nbp_layer_table_free(nbp_layer_table *table);

/* Takes the name, path, parent and is_compiled. Returns NBP_OUTSIDE when there is no room. */
uint32_t nbp_layer_table_add(nbp_layer_table *table, nbp_layer layer);

/* The account of `op` within the account `parent`; or `parent`, when there is no room. */
uint32_t nbp_layer_table_find_op(nbp_layer_table *table, uint32_t parent, const nbp_op *op);

static inline uint32_t nbp_layer_account(const nbp_layer_table *table, uint32_t layer,
                                         bool is_backward) {
    return table->layers.items[layer].account + is_backward;
}

#endif
