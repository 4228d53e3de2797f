#include "tracer/calls/python/sampled_calls.h"

/* Returns 0 for what is not a code object any more. */
static uint32_t find_function(nbp_sampled_calls *sampled, nbp_peek *peek, const void *address,
                              PyCodeObject *code) {
    nbp_callees *callees = sampled->callees;
    if (!nbp_peek_read(peek, address, code, offsetof(PyCodeObject, co_linetable)) ||
        code->ob_base.ob_base.ob_type != &PyCode_Type) {
        return 0;
    }
    /* The address alone may have passed to other code since the last sample. */
    uint64_t key = (((uintptr_t)address * 31 + (uintptr_t)code->co_qualname) * 31 +
                    (uintptr_t)code->co_filename) *
                       31 +
                   (uint64_t)code->co_firstlineno;
    uint32_t function = (uint32_t)nbp_map_get(&callees->functions, key);
    if (!function && nbp_string_peek(peek, code->co_qualname, &sampled->name) &&
        nbp_string_peek(peek, code->co_filename, &sampled->file)) {
        function = nbp_callees_describe(callees, address,
                                        (nbp_function){.name = sampled->name.text,
                                                       .file = sampled->file.text,
                                                       .line = code->co_firstlineno});
        if (function != NBP_OTHER_FUNCTIONS) {
            nbp_map_put(&callees->functions, key, function);
        }
    }
    return function;
}

static bool gather(nbp_sampled_calls *sampled, nbp_stack *stack, nbp_peek *peek) {
    nbp_callees *callees = sampled->callees;
    PyCodeObject code = {0};
    const void *address = NULL;
    uint32_t function = 0;
    sampled->frames.count = 0;
    for (nbp_frame frame; stack->next(stack, &frame);) {
        function =
            frame.code == address ? function : find_function(sampled, peek, frame.code, &code);
        address = frame.code;
        nbp_sampled_frame *slot = function ? nbp_array_push(&sampled->frames) : NULL;
        if (!slot) {
            return false;
        }
        const nbp_unit *unit =
            nbp_plan_unit(nbp_sources_plan(callees->sources, address), frame.unit);
        *slot = (nbp_sampled_frame){function,
                                    unit && callees->tells_lines_apart ? unit->row : NBP_NOWHERE,
                                    code.co_flags & CO_COROUTINE};
        sampled->is_anchored = function == NBP_CELL_FUNCTION || address == sampled->outermost;
        if (sampled->is_anchored) {
            break;
        }
    }
    return !stack->is_torn;
}

uint32_t nbp_sampled_calls_find(nbp_sampled_calls *sampled, nbp_stack *stack, nbp_peek *peek,
                                bool is_cell_thread) {
    if (!gather(sampled, stack, peek)) {
        return 0;
    }
    nbp_call_tree *tree = &sampled->callees->tracer.tree;
    const nbp_sampled_frame *frames = sampled->frames.items;
    /* What stands below the outermost machinery is how a thread or the shell was started. */
    size_t count = sampled->frames.count;
    bool is_between_statements = is_cell_thread && !sampled->is_anchored;
    for (size_t left = count; left--;) {
        nbp_origin origin = tree->functions.items[frames[left].function].origin;
        if (origin == NBP_ORIGIN_OWN && !is_between_statements) {
            break;
        }
        if (origin == NBP_ORIGIN_MACHINERY) {
            count = left + 1;
            break;
        }
    }
    uint32_t path = 0;
    bool is_listed = true;
    nbp_sampled_frame caller = {.line_row = NBP_NOWHERE};
    for (size_t left = count; left--; caller = frames[left]) {
        bool is_task = is_cell_thread && frames[left].is_coroutine && !caller.is_coroutine;
        is_listed = nbp_origin_is_listed(tree->functions.items[frames[left].function].origin,
                                         is_listed, is_task);
        path = is_listed ? nbp_call_tree_descend(tree, path, frames[left].function, caller.line_row)
                         : path;
    }
    return path;
}
