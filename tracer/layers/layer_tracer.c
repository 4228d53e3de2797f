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
        nbp_array_free(&tracer->open_regions);
        nbp_array_free(&tracer->spans);
        free(tracer);
        *owner = NULL;
    }
}

void nbp_walker_begin(nbp_walker *walker) {
    walker->scopes.count = 0;
    walker->claimed_nodes = walker->next_node.number;
    walker->latest_node_branch = NBP_OUTSIDE;
}

static nbp_open_region *find_open_region(const nbp_layer_tracer *tracer, const void *token) {
    for (size_t at = tracer->open_regions.count; at-- > 0;) {
        if (tracer->open_regions.items[at].token == token) {
            return &tracer->open_regions.items[at];
        }
    }
    return NULL;
}

static bool close_region(nbp_layer_tracer *tracer, const void *token) {
    nbp_open_region *region = find_open_region(tracer, token);
    if (region) {
        *region = tracer->open_regions.items[--tracer->open_regions.count];
    }
    return region;
}

/* Not always the top: Python code can end a record out of order. */
static void remove_scope(nbp_layer_tracer *tracer, nbp_walker *walker, size_t at) {
    nbp_scope *scope = &walker->scopes.items[at];
    if (scope->span) {
        tracer->spans.items[scope->span - 1].end_ticks = walker->now_ticks;
    }
    memmove(scope, scope + 1, (--walker->scopes.count - at) * sizeof *scope);
}

static void drop_regions_ended_elsewhere(nbp_layer_tracer *tracer, nbp_walker *walker) {
    for (size_t at = walker->scopes.count; at-- > 0;) {
        const nbp_scope *scope = &walker->scopes.items[at];
        const nbp_open_region *region = find_open_region(tracer, scope->token);
        if (scope->kind == NBP_IN_REGION && (!region || region->thread_id != walker->thread_id)) {
            remove_scope(tracer, walker, at);
        }
    }
    walker->regions_ended_elsewhere = tracer->regions_ended_elsewhere;
}

/* Gives the time and the nodes since the thread's last event to where it has been. */
static void catch_up(nbp_layer_tracer *tracer, nbp_walker *walker) {
    if (walker->regions_ended_elsewhere != tracer->regions_ended_elsewhere) {
        drop_regions_ended_elsewhere(tracer, walker);
    }
    nbp_account *account = &tracer->table.accounts.items[nbp_walker_account(walker)];
    int64_t own_ticks = walker->now_ticks - walker->probe_ticks;
    account->self_ticks += walker->scopes.count ? own_ticks - walker->charged_ticks : 0;
    walker->charged_ticks = own_ticks;
    nbp_node_owners_set(&tracer->owners,
                        (nbp_node){walker->next_node.thread, walker->claimed_nodes},
                        walker->next_node.number, account->branch);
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
            .is_under_node = kind == NBP_IN_OP || kind == NBP_IN_REGION ? above.is_under_node
                                                                        : kind != NBP_IN_LAYER,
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
    if (!tracer->most_spans || tracer->table.accounts.items[scope->account].branch == NBP_OUTSIDE) {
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

static uint32_t branch_of(const nbp_layer_tracer *tracer, const nbp_scope *scope) {
    return tracer->table.accounts.items[scope->account].branch;
}

static void call_branch(nbp_layer_tracer *tracer, const nbp_walker *walker, nbp_scope *scope,
                        uint32_t branch) {
    nbp_layer_table *table = &tracer->table;
    if (branch != NBP_OUTSIDE) {
        scope->account =
            nbp_branch_account(table, branch, table->accounts.items[scope->account].is_backward);
        table->branches.items[branch].calls++;
        open_span(tracer, walker, scope);
    }
}

void nbp_layer_tracer_enter_layer(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token,
                                  uint32_t layer) {
    nbp_scope *scope = push(tracer, walker, token, NBP_IN_LAYER);
    if (scope && layer != NBP_OUTSIDE) {
        call_branch(tracer, walker, scope,
                    nbp_layer_table_find_module(&tracer->table, branch_of(tracer, scope), layer));
    }
}

void nbp_layer_tracer_enter_region(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token,
                                   const char *label) {
    nbp_layer_table *table = &tracer->table;
    bool is_compiled =
        table->layers.items[nbp_account_layer(table, nbp_walker_account(walker))].is_compiled;
    nbp_scope *scope =
        is_compiled || is_compiling(walker) ? NULL : push(tracer, walker, token, NBP_IN_REGION);
    nbp_open_region *region = scope ? nbp_array_push(&tracer->open_regions) : NULL;
    if (region) {
        *region = (nbp_open_region){token, walker->thread_id};
        call_branch(tracer, walker, scope,
                    nbp_layer_table_find_region(table, branch_of(tracer, scope), label,
                                                scope->is_under_node));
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
        scope->account = nbp_branch_account(&tracer->table, walker->latest_node_branch, true);
    }
}

/* A node with no number stores the gradient that the latest node computed. */
static uint32_t owner_of(nbp_layer_tracer *tracer, nbp_walker *walker, nbp_node node) {
    if (node.number >= 0 &&
        !nbp_node_owners_get(&tracer->owners, node, &walker->latest_node_branch)) {
        walker->latest_node_branch = NBP_OUTSIDE;
        tracer->has_orphans = true;
    }
    return walker->latest_node_branch;
}

void nbp_layer_tracer_enter_node(nbp_layer_tracer *tracer, nbp_walker *walker, const nbp_op *op,
                                 nbp_node node) {
    nbp_scope *scope = is_compiling(walker) ? NULL : push(tracer, walker, op->record, NBP_IN_NODE);
    if (!scope) {
        return;
    }
    tracer->has_backward = true;
    call_op(&tracer->table, scope,
            nbp_branch_account(&tracer->table, owner_of(tracer, walker, node), true), op);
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
        tracer->regions_ended_elsewhere += close_region(tracer, token);
        return;
    }
    nbp_scope *scope = &walker->scopes.items[depth - 1];
    /* An op that only hands over to another of its overloads is one call, as in torch.profiler. */
    if (scope->kind == NBP_IN_OP && scope->children == 1 && scope->twin) {
        tracer->table.accounts.items[scope->twin].calls--;
    }
    /* A region that outlasted its module would make that the caller of all later ones. */
    size_t end = scope->kind == NBP_IN_REGION ? depth : walker->scopes.count;
    for (size_t at = end; at-- >= depth;) {
        bool is_region = walker->scopes.items[at].kind == NBP_IN_REGION;
        if (is_region) {
            close_region(tracer, walker->scopes.items[at].token);
        }
        if (is_region || at == depth - 1) {
            remove_scope(tracer, walker, at);
        }
    }
}
