#include "tracer/layers/layer_tracer.h"

#include <stdlib.h>
#include <string.h>

nbp_layer_tracer *nbp_layer_tracer_new(int64_t most_spans) {
    nbp_layer_tracer *tracer = calloc(1, sizeof *tracer);
    if (tracer) {
        tracer->most_spans = most_spans;
        if (!nbp_layer_table_init(&tracer->table)) {
            nbp_layer_tracer_destroy(&tracer);
        }
    }
    return tracer;
}

void nbp_layer_tracer_destroy(nbp_layer_tracer **owner) {
    nbp_layer_tracer *tracer = *owner;
    if (tracer) {
        nbp_layer_table_free(&tracer->table);
        nbp_array_free(&tracer->spans);
        free(tracer);
        *owner = NULL;
    }
}

void nbp_walker_begin(nbp_walker *walker) {
    walker->scopes.count = 0;
    walker->claimed_nodes = walker->next_node.number;
    walker->latest_node_layer = NBP_OUTSIDE;
}

/* Gives the time and the nodes since the thread's last event to where it has been. */
static void catch_up(nbp_layer_tracer *tracer, nbp_walker *walker) {
    nbp_account *account = &tracer->table.accounts.items[nbp_walker_account(walker)];
    int64_t own_ticks = walker->now_ticks - walker->probe_ticks;
    account->self_ticks += walker->scopes.count ? own_ticks - walker->charged_ticks : 0;
    walker->charged_ticks = own_ticks;
    nbp_node_owners_set(&tracer->owners,
                        (nbp_node){walker->next_node.thread, walker->claimed_nodes},
                        walker->next_node.number, account->layer);
    walker->claimed_nodes = walker->next_node.number;
}

/* A scope in the account where the thread is. NULL when memory runs out. */
static nbp_scope *push(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token,
                       nbp_scope_kind kind) {
    catch_up(tracer, walker);
    nbp_scope above = walker->scopes.count ? *nbp_walker_top(walker) : (nbp_scope){0};
    nbp_scope *scope = nbp_array_push(&walker->scopes);
    if (scope) {
        *scope = (nbp_scope){
            .token = token,
            .kind = kind,
            .account = above.account,
            .is_under_node = kind == NBP_IN_OP ? above.is_under_node : kind != NBP_IN_LAYER,
            .is_compiling = above.is_compiling,
        };
    }
    tracer->table.is_full |= !scope;
    return scope;
}

static bool is_compiling(const nbp_walker *walker) {
    return walker->scopes.count && nbp_walker_top(walker)->is_compiling;
}

static void open_span(nbp_layer_tracer *tracer, const nbp_walker *walker, nbp_scope *scope) {
    if (!tracer->most_spans || tracer->table.accounts.items[scope->account].layer == NBP_OUTSIDE) {
        return;
    }
    bool has_room = (int64_t)tracer->spans.count < tracer->most_spans;
    nbp_layer_span *span = has_room ? nbp_array_push(&tracer->spans) : NULL;
    if (span) {
        *span = (nbp_layer_span){walker->thread_id, walker->now_ticks, 0, scope->account};
        scope->span = (uint32_t)tracer->spans.count;
    }
    tracer->dropped_spans += !span;
}

void nbp_layer_tracer_enter_layer(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token,
                                  uint32_t layer) {
    nbp_layer_table *table = &tracer->table;
    nbp_scope *scope = push(tracer, walker, token, NBP_IN_LAYER);
    if (scope && layer != NBP_OUTSIDE) {
        scope->account =
            nbp_layer_account(table, layer, table->accounts.items[scope->account].is_backward);
        table->layers.items[layer].calls++;
        open_span(tracer, walker, scope);
    }
}

void nbp_layer_tracer_enter_compiler(nbp_layer_tracer *tracer, nbp_walker *walker,
                                     const void *token) {
    nbp_scope *scope = push(tracer, walker, token, NBP_IN_LAYER);
    if (scope) {
        scope->is_compiling = tracer->has_compiled = true;
    }
}

static void call_op(nbp_layer_table *table, nbp_scope *scope, uint32_t parent, const nbp_op *op) {
    scope->account = nbp_layer_table_find_op(table, parent, op);
    table->accounts.items[scope->account].calls += scope->account != parent;
}

static bool is_call_of(const char *label, const char *name) {
    size_t size_bytes = strlen(name);
    return label && strncmp(label, name, size_bytes) == 0 && label[size_bytes] == '(';
}

void nbp_layer_tracer_enter_op(nbp_layer_tracer *tracer, nbp_walker *walker, const nbp_op *op) {
    nbp_scope *scope = is_compiling(walker) ? NULL : push(tracer, walker, op->record, NBP_IN_OP);
    if (!scope) {
        return;
    }
    uint32_t parent = scope->account;
    call_op(&tracer->table, scope, parent, op);
    if (walker->scopes.count > 1) {
        bool is_twin = scope->account != parent &&
                       is_call_of(tracer->table.accounts.items[parent].name, op->name);
        scope[-1].children++;
        scope[-1].twin = is_twin ? scope->account : 0;
    }
}

void nbp_layer_tracer_enter_task(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token) {
    nbp_scope *scope = is_compiling(walker) ? NULL : push(tracer, walker, token, NBP_IN_TASK);
    if (scope) {
        scope->account = nbp_layer_account(&tracer->table, walker->latest_node_layer, true);
    }
}

/* A node with no number stores the gradient that the latest node computed. */
static uint32_t owner_of(nbp_layer_tracer *tracer, nbp_walker *walker, nbp_node node) {
    if (node.number >= 0 &&
        !nbp_node_owners_get(&tracer->owners, node, &walker->latest_node_layer)) {
        walker->latest_node_layer = NBP_OUTSIDE;
        tracer->has_orphans = true;
    }
    return walker->latest_node_layer;
}

void nbp_layer_tracer_enter_node(nbp_layer_tracer *tracer, nbp_walker *walker, const nbp_op *op,
                                 nbp_node node) {
    nbp_scope *scope = is_compiling(walker) ? NULL : push(tracer, walker, op->record, NBP_IN_NODE);
    if (!scope) {
        return;
    }
    tracer->has_backward = true;
    call_op(&tracer->table, scope,
            nbp_layer_account(&tracer->table, owner_of(tracer, walker, node), true), op);
    if (walker->scopes.count > 1 && scope[-1].kind == NBP_IN_TASK && !scope[-1].children++) {
        scope[-1].account = scope->account;
        scope--;
    }
    open_span(tracer, walker, scope);
}

void nbp_layer_tracer_leave(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token) {
    catch_up(tracer, walker);
    size_t depth = walker->scopes.count;
    while (depth && walker->scopes.items[depth - 1].token != token) {
        depth--;
    }
    if (!depth) {
        return;
    }
    nbp_scope *scope = &walker->scopes.items[depth - 1];
    /* An op that only hands over to another of its overloads is one call, as in torch.profiler. */
    if (scope->kind == NBP_IN_OP && scope->children == 1 && scope->twin) {
        tracer->table.accounts.items[scope->twin].calls--;
    }
    if (scope->span) {
        tracer->spans.items[scope->span - 1].end_ticks = walker->now_ticks;
    }
    /* Not always the top: Python code can end a record out of order. */
    memmove(scope, scope + 1, (walker->scopes.count-- - depth) * sizeof *scope);
}
