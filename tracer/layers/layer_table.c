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
    nbp_account own = {.layer = (uint32_t)table->layers.count};
    layer.name = nbp_names_keep(&table->names, layer.name);
    layer.path = nbp_names_keep(&table->names, layer.path);
    layer.account = (uint32_t)table->accounts.count;
    nbp_layer *slot = NULL;
    if (layer.name && layer.path && add_account(table, own) &&
        add_account(table, (nbp_account){.layer = own.layer, .is_backward = true}) &&
        (slot = nbp_array_push(&table->layers))) {
        *slot = layer;
    } else {
        table->accounts.count = layer.account;
    }
    return slot;
}

bool nbp_layer_table_init(nbp_layer_table *table) {
    return add_layer(table, (nbp_layer){.name = "(outside any module)", .path = "<outside>"});
}

void nbp_layer_table_free(nbp_layer_table *table) {
    nbp_array_free(&table->layers);
    nbp_array_free(&table->accounts);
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

/* Returns 0 when there is no room. */
static uint32_t add_op(nbp_layer_table *table, uint32_t parent, const char *label) {
    const nbp_account *above = &table->accounts.items[parent];
    nbp_account account = {
        .layer = above->layer, .parent = parent, .is_backward = above->is_backward};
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
