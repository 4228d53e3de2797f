#include "tracer/layers/layer_table.h"

#include "tracer/profile/check.h"

static bool add_account(nbp_layer_table *table, nbp_account account) {
    nbp_account *slot = nbp_array_push(&table->accounts);
    if (slot) {
        *slot = account;
    }
    return slot;
}

static bool add_layer(nbp_layer_table *table, nbp_layer layer) {
    layer.name = nbp_names_keep(&table->names, layer.name);
    layer.path = nbp_names_keep(&table->names, layer.path);
    nbp_layer *slot = layer.name && layer.path ? nbp_array_push(&table->layers) : NULL;
    if (slot) {
        *slot = layer;
    }
    return slot;
}

static bool add_branch(nbp_layer_table *table, nbp_branch branch) {
    nbp_account own = {.branch = (uint32_t)table->branches.count};
    branch.account = (uint32_t)table->accounts.count;
    nbp_branch *slot = NULL;
    if (add_account(table, own) &&
        add_account(table, (nbp_account){.branch = own.branch, .is_backward = true}) &&
        (slot = nbp_array_push(&table->branches))) {
        *slot = branch;
    } else {
        table->accounts.count = branch.account;
    }
    return slot;
}

bool nbp_layer_table_init(nbp_layer_table *table) {
    return add_layer(table, (nbp_layer){.name = "(outside any module)", .path = "<outside>"}) &&
           add_branch(table, (nbp_branch){0});
}

void nbp_layer_table_free(nbp_layer_table *table) {
    nbp_array_free(&table->layers);
    nbp_array_free(&table->branches);
    nbp_array_free(&table->accounts);
    nbp_regions_free(&table->regions);
    nbp_map_free(&table->branch_by_key);
    nbp_map_free(&table->account_by_label);
    nbp_map_free(&table->forms_by_name);
    nbp_names_free(&table->names);
}

uint32_t nbp_layer_table_add(nbp_layer_table *table, nbp_layer layer) {
    layer.depth = table->layers.items[layer.parent].depth + 1;
    bool is_added = layer.depth <= NBP_MOST_LAYER_DEPTH && table->layers.count < NBP_MOST_LAYERS &&
                    add_layer(table, layer);
    table->is_full |= !is_added;
    return is_added ? (uint32_t)table->layers.count - 1 : NBP_OUTSIDE;
}

static uint64_t branch_key(uint32_t parent, uint32_t layer, uint32_t region) {
    return nbp_map_pair(parent, region ? NBP_MOST_LAYERS + region : layer);
}

static uint32_t find_child(nbp_layer_table *table, uint32_t parent, uint32_t layer,
                           uint32_t region) {
    uint64_t key = branch_key(parent, layer, region);
    uint32_t found = (uint32_t)nbp_map_get(&table->branch_by_key, key);
    if (found) {
        return found;
    }
    nbp_branch branch = {layer, region, parent, .depth = table->branches.items[parent].depth + 1};
    uint32_t at = (uint32_t)table->branches.count;
    /* Each region may repeat a whole model, so half of the table is kept for modules. */
    bool is_added = branch.depth <= NBP_MOST_LAYER_DEPTH &&
                    at < (region ? NBP_MOST_LAYERS / 2 : NBP_MOST_LAYERS) &&
                    add_branch(table, branch) && nbp_map_put(&table->branch_by_key, key, at);
    table->is_full |= !is_added;
    return is_added ? at : NBP_OUTSIDE;
}

/* For a module that calls itself, or that the backward pass runs again. */
static uint32_t earlier_branch(const nbp_layer_table *table, uint32_t from, uint32_t layer) {
    const nbp_branch *branches = table->branches.items;
    while (from != NBP_OUTSIDE && (branches[from].region || branches[from].layer != layer)) {
        from = branches[from].parent;
    }
    return from != NBP_OUTSIDE ? from : table->layers.items[layer].latest_branch;
}

uint32_t nbp_layer_table_find_module(nbp_layer_table *table, uint32_t from, uint32_t layer) {
    bool is_from_parent = table->layers.items[layer].parent == table->branches.items[from].layer;
    uint32_t branch = is_from_parent ? NBP_OUTSIDE : earlier_branch(table, from, layer);
    branch = branch ? branch : find_child(table, from, layer, NBP_NO_REGION);
    return table->layers.items[layer].latest_branch = branch;
}

uint32_t nbp_layer_table_find_region(nbp_layer_table *table, uint32_t from, const char *label,
                                     bool is_recomputed) {
    uint32_t region = nbp_regions_find(&table->regions, label);
    if (!region) {
        table->is_full = true;
        return NBP_OUTSIDE;
    }
    const nbp_branch *branches = table->branches.items;
    for (uint32_t at = from; branches[at].region; at = branches[at].parent) {
        if (branches[at].region == region) {
            return at; /* it is re-entered */
        }
    }
    for (uint32_t at = from; is_recomputed; at = branches[at].parent) {
        uint32_t found = (uint32_t)nbp_map_get(&table->branch_by_key, branch_key(at, 0, region));
        if (found) {
            return found;
        }
        is_recomputed = at != NBP_OUTSIDE;
    }
    return find_child(table, from, branches[from].layer, region);
}

/* Returns 0 when there is no room. */
static uint32_t add_op(nbp_layer_table *table, uint32_t parent, const char *label) {
    const nbp_account *above = &table->accounts.items[parent];
    nbp_account account = {
        .branch = above->branch, .parent = parent, .is_backward = above->is_backward};
    uint32_t at = (uint32_t)table->accounts.count;
    bool is_added = at < NBP_MOST_ACCOUNTS &&
                    (account.name = nbp_names_keep(&table->names, label)) &&
                    add_account(table, account) &&
                    nbp_map_put(&table->account_by_label, nbp_label_key(parent, label), at);
    table->is_full |= !is_added;
    return is_added ? at : 0;
}

uint32_t nbp_layer_table_find_op(nbp_layer_table *table, uint32_t parent, const nbp_op *op) {
    static const uint64_t most_forms[] = {NBP_EXACT_FORMS, NBP_SHAPED_FORMS, UINT64_MAX};
    uint32_t account = 0;
    for (size_t level = 0; !account && level < NBP_COUNT(most_forms); level++) {
        bool is_last = level + 1 == NBP_COUNT(most_forms);
        nbp_label label;
        nbp_label_set(&label, op->name);
        if (is_last) {
            nbp_label_add(&label, "(...)");
        } else {
            op->add_arguments(&label, op, level == 0);
        }
        table->has_folded_forms |= is_last;
        account =
            (uint32_t)nbp_map_get(&table->account_by_label, nbp_label_key(parent, label.text));
        if (account) {
            break;
        }
        /* Half of the table is kept for ops that have no row at all yet. */
        uint64_t key = nbp_label_key(parent, op->name),
                 forms = nbp_map_get(&table->forms_by_name, key);
        if (forms < most_forms[level] &&
            (is_last || table->accounts.count < NBP_MOST_ACCOUNTS / 2) &&
            (account = add_op(table, parent, label.text))) {
            nbp_map_put(&table->forms_by_name, key, forms + 1);
        }
    }
    return account ? account : parent;
}
