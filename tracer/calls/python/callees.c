#include "tracer/calls/python/callees.h"

#include "tracer/calls/python/reference_task.h"
#include "tracer/cpython/bytecode.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"

enum {
    ENTRIES_PER_REFERENCE_TASK = 2048
};

static void forget(void *context, uintptr_t key) {
    nbp_callees *callees = context;
    uint64_t known = nbp_map_remove(&callees->functions, key);
    nbp_shortcuts_forget(&callees->shortcuts, &callees->tracer, key, known >> 32);
}

/* `owner` is the object whose end frees `key` for another function, or NULL. */
static void remember(nbp_callees *callees, uintptr_t key, uint32_t function, PyObject *owner) {
    if (!owner || nbp_lifetimes_watch(&callees->lifetimes, owner, key)) {
        nbp_map_put(&callees->functions, key, function);
    }
}

nbp_callees *nbp_callees_new(const nbp_sources *sources, const nbp_origins *origins,
                             nbp_arena *arena) {
    nbp_callees *callees = calloc(1, sizeof *callees);
    if (callees) {
        callees->sources = sources;
        callees->origins = origins;
        callees->cell_thread_id = nbp_cpu_thread_id();
        callees->functions.arena = arena;
        callees->lifetimes = (nbp_lifetimes){.on_end = forget, .context = callees};
        if (!nbp_call_tree_init(&callees->tracer.tree, arena)) {
            nbp_callees_destroy(&callees);
        }
    }
    return callees;
}

void nbp_callees_destroy(nbp_callees **owner) {
    nbp_callees *callees = *owner;
    if (!callees) {
        return;
    }
    *owner = NULL;
    nbp_lifetimes_free(&callees->lifetimes);
    nbp_named_natives_free(&callees->named_natives);
    nbp_map_free(&callees->functions);
    nbp_call_tree_free(&callees->tracer.tree);
    nbp_shares_free(&callees->tracer.shares);
    nbp_array_free(&callees->tracer.spans);
    nbp_array_free(&callees->tracer.row_probes);
    free(callees);
}

uint32_t nbp_callees_describe(nbp_callees *callees, const void *code, nbp_function function) {
    nbp_call_tree *tree = &callees->tracer.tree;
    const nbp_plan *plan = nbp_sources_plan(callees->sources, code);
    function.origin = nbp_origins_find(callees->origins, function.file);
    if (plan && plan->file) {
        function.file = plan->file; /* not the "<timed exec>" that %%time compiles it as */
    }
    if (plan && plan->is_top_level) {
        tree->functions.items[NBP_CELL_FUNCTION].file = nbp_names_keep(&tree->names, function.file);
        return NBP_CELL_FUNCTION;
    }
    return nbp_call_tree_add_function(tree, function);
}

/* Such as "<lambda>" and "f.<locals>.<genexpr>", but not "<module>". */
static bool is_anonymous(const PyCodeObject *code, const char *name) {
    return *name && name[strlen(name) - 1] == '>' && (code->co_flags & CO_NEWLOCALS);
}

static uint32_t python_function(nbp_callees *callees, PyObject *object) {
    uint32_t function = (uint32_t)nbp_map_get(&callees->functions, (uintptr_t)object);
    if (function) {
        return function;
    }
    PyCodeObject *code = (PyCodeObject *)object;
    PyObject *name, *file;
    nbp_function described = {.name = nbp_utf8(code->co_qualname, &name),
                              .file = nbp_utf8(code->co_filename, &file),
                              .line = code->co_firstlineno};
    described.column = is_anonymous(code, described.name) ? nbp_bytecode_column(code) : 0;
    function = nbp_callees_describe(callees, code, described);
    Py_XDECREF(name);
    Py_XDECREF(file);
    remember(callees, (uintptr_t)object, function, object);
    return function;
}

static uint32_t native_function(nbp_callees *callees, PyObject *callable, uintptr_t key) {
    uint32_t function = (uint32_t)nbp_map_get(&callees->functions, key);
    if (!function) {
        nbp_text name = {0};
        nbp_native_name(callable, &name);
        nbp_function described = {.name = nbp_text_string(&name)};
        described.is_trivial = nbp_native_is_trivial(described.name);
        function = nbp_call_tree_add_function(&callees->tracer.tree, described);
        nbp_text_free(&name);
        if (function != NBP_OTHER_FUNCTIONS) {
            remember(callees, key, function, nbp_native_key_owner(callable));
        }
    }
    return function;
}

static nbp_origin origin_of(nbp_callees *callees, const void *code) {
    uint32_t function = python_function(callees, (PyObject *)code);
    return callees->tracer.tree.functions.items[function].origin;
}

/* The frames of the callers. A Python callee's own frame is already on the stack. */
static nbp_stack callers_of(nbp_entry_kind kind) {
    nbp_stack stack = nbp_frames_of(PyThreadState_GetUnchecked());
    nbp_frame own;
    if (kind != NBP_ENTRY_NATIVE) {
        stack.next(&stack, &own);
    }
    return stack;
}

/* Frames that began before the recording are known only from the real stack. */
static bool caller_is_listed(nbp_callees *callees, const nbp_thread *thread, nbp_entry_kind kind) {
    const nbp_call *top = nbp_thread_top_call(thread);
    if (top) {
        return !top->is_muted;
    }
    nbp_stack stack = callers_of(kind);
    for (nbp_frame frame; stack.next(&stack, &frame);) {
        nbp_origin origin = origin_of(callees, frame.code);
        if (origin == NBP_ORIGIN_MACHINERY || origin == NBP_ORIGIN_OWN) {
            return origin == NBP_ORIGIN_OWN;
        }
    }
    return true;
}

static bool is_coroutine(const void *code) {
    return ((const PyCodeObject *)code)->co_flags & CO_COROUTINE;
}

static bool is_task(const nbp_callees *callees, const nbp_thread *thread, PyObject *code) {
    if (!is_coroutine(code) || thread->id != callees->cell_thread_id) {
        return false;
    }
    nbp_stack stack = callers_of(NBP_ENTRY_CALL);
    nbp_frame caller;
    return !stack.next(&stack, &caller) || !is_coroutine(caller.code);
}

enum {
    FIRST_LINE = 2 /* 0 is for code that is not traced, and 1 for traced code that is on no row */
};

static nbp_shortcut_line calling_line(const nbp_callees *callees, nbp_entry_kind kind) {
    if (!callees->tells_lines_apart) {
        return 0;
    }
    nbp_frame caller = nbp_frames_at_depth(kind != NBP_ENTRY_NATIVE);
    const nbp_plan *plan = caller.code ? nbp_sources_plan(callees->sources, caller.code) : NULL;
    const nbp_unit *unit = nbp_plan_unit(plan, caller.unit);
    return unit && unit->row != NBP_NOWHERE ? unit->row + FIRST_LINE : plan != NULL;
}

static uint32_t row_of(nbp_shortcut_line line) {
    return line >= FIRST_LINE ? line - FIRST_LINE : NBP_NOWHERE;
}

/* Returns 0 when memory runs out. */
static uint32_t find_path(nbp_callees *callees, const nbp_thread *thread, uintptr_t key,
                          uint32_t function, nbp_shortcut_line line, nbp_entry_kind kind) {
    uint32_t from = nbp_thread_call_path(thread);
    uint32_t to = nbp_call_tree_descend(&callees->tracer.tree, from, function, row_of(line));
    /* The end of a callee that is not remembered would go unnoticed, and leave a false shortcut. */
    uintptr_t callee = kind == NBP_ENTRY_NATIVE ? key : key - kind;
    if (to && nbp_map_get(&callees->functions, callee)) {
        uint64_t region = nbp_shortcuts_add(&callees->shortcuts, &callees->tracer, key,
                                            nbp_shortcut_start(from, line), to, kind);
        nbp_map_find(&callees->functions, callee)->value |= region << 32;
    }
    return to;
}

/* What the calibration does not cover is timed as it happens. */
static void leave_out_since(nbp_thread *thread, int64_t start_ticks) {
    thread->probe_ticks += nbp_ticks() - start_ticks;
}

static bool take_shortcut(nbp_callees *callees, nbp_thread *thread, const void *token,
                          uintptr_t key, nbp_shortcut_line line, nbp_entry_kind kind) {
    if (nbp_callees_enter_hot(callees, nbp_if_hot(thread), token, key, line, kind)) {
        return true;
    }
    if (++callees->shortcuts.entries_since_reference_task >= ENTRIES_PER_REFERENCE_TASK) {
        callees->shortcuts.entries_since_reference_task = 0;
        int64_t start_ticks = nbp_ticks();
        nbp_cost_tracker_add_reference(&callees->tracer.cost_tracker, nbp_reference_task_ticks(),
                                       &callees->tracer.costs);
        leave_out_since(thread, start_ticks);
    }
    return nbp_shortcuts_enter(&callees->shortcuts, &callees->tracer, thread, token, key, line);
}

void nbp_callees_end_burst(nbp_callees *callees, nbp_thread *thread) {
    int64_t start_ticks = nbp_ticks();
    nbp_call_tracer *tracer = &callees->tracer;
    nbp_cost_tracker_add_burst(&tracer->cost_tracker,
                               nbp_event_meter_read(&callees->meter, &tracer->tree),
                               &tracer->costs);
    nbp_event_meter_pause(&callees->meter);
    leave_out_since(thread, start_ticks);
}

static void enter(nbp_callees *callees, nbp_thread *thread, const void *token, uint32_t path,
                  nbp_entry_kind kind) {
    if (path) {
        nbp_call_tracer_enter(&callees->tracer, thread, token, path, kind);
    } else {
        nbp_call_tracer_enter_muted(&callees->tracer, thread, token);
    }
}

typedef NBP_ARRAY(PyObject *) code_list;

/* Enters frames that began unseen. `running` has the innermost first. */
static void enter_all(nbp_callees *callees, nbp_thread *thread, const code_list *running,
                      bool is_listed) {
    for (size_t left = running->count; left--;) {
        PyObject *code = running->items[left];
        is_listed = nbp_origin_is_listed(origin_of(callees, code), is_listed, false);
        uint32_t path =
            is_listed ? nbp_call_tree_descend(&callees->tracer.tree, nbp_thread_call_path(thread),
                                              python_function(callees, code), NBP_NOWHERE)
                      : 0;
        enter(callees, thread, code, path, NBP_ENTRY_RESUMPTION);
    }
}

/* For a greenlet that was suspended before the recording began. A new one has no frames yet. */
static void enter_resumed(nbp_callees *callees, nbp_thread *thread, nbp_stack stack) {
    code_list running = {0};
    bool is_under_machinery = false;
    PyObject **slot;
    for (nbp_frame frame;
         !is_under_machinery && stack.next(&stack, &frame) && (slot = nbp_array_push(&running));) {
        *slot = (PyObject *)frame.code;
        is_under_machinery = origin_of(callees, frame.code) == NBP_ORIGIN_MACHINERY;
    }
    running.count -= is_under_machinery;
    enter_all(callees, thread, &running, !is_under_machinery);
    nbp_array_free(&running);
}

/* The calling thread, with the stack of calls of the greenlet that it runs. `kind` is that of a
 * native entry wherever the current frame began before this event. NULL when memory runs out. */
static nbp_thread *current_thread(nbp_callees *callees, nbp_entry_kind kind) {
    nbp_thread *thread = nbp_thread_under_gil();
    if (!thread) {
        return NULL;
    }
    nbp_greenlet_mark *mark = &thread->call_greenlet;
    const void *before = mark->identity;
    if (nbp_greenlets_follow(mark)) {
        nbp_threads_lock();
        thread->python_state = PyThreadState_GetUnchecked();
        atomic_store_explicit(&nbp_latest.plain_thread_pointer, NULL, memory_order_relaxed);
        nbp_threads_unlock();
        nbp_call_tracer_switch(&callees->tracer, thread, before, mark->identity);
        if (!thread->calls.count) {
            enter_resumed(callees, thread, callers_of(kind));
        }
    }
    return thread;
}

void nbp_callees_find_python(nbp_callees *callees, PyObject *code, nbp_entry_kind kind) {
    uintptr_t key = nbp_python_key(code, kind);
    nbp_shortcut_line line = calling_line(callees, kind);
    if (line && nbp_callees_enter_hot(callees, nbp_plain_hot_thread(), code, key, line, kind)) {
        return;
    }
    nbp_thread *thread = current_thread(callees, kind);
    if (!thread || take_shortcut(callees, thread, code, key, line, kind)) {
        return;
    }
    int64_t start_ticks = nbp_ticks();
    uint32_t function = python_function(callees, code);
    callees->tracer.tree.functions.items[function].is_traced =
        nbp_sources_plan(callees->sources, code);
    nbp_origin origin = callees->tracer.tree.functions.items[function].origin;
    bool is_listed = nbp_origin_is_listed(origin, caller_is_listed(callees, thread, kind),
                                          is_task(callees, thread, code));
    uint32_t path = is_listed ? find_path(callees, thread, key, function, line, kind) : 0;
    leave_out_since(thread, start_ticks);
    enter(callees, thread, code, path, kind);
}

static PyObject *unbound(PyObject *callable) {
    return PyMethod_Check(callable) ? PyMethod_GET_FUNCTION(callable) : callable;
}

bool nbp_callees_find_native(nbp_callees *callees, PyObject *callable) {
    callable = unbound(callable);
    uintptr_t key =
        PyFunction_Check(callable) ? 0 : nbp_native_key(&callees->named_natives, callable);
    if (!key) {
        return false;
    }
    nbp_shortcut_line line = calling_line(callees, NBP_ENTRY_NATIVE);
    if (nbp_callees_enter_hot(callees, nbp_plain_hot_thread(), callable, key, line,
                              NBP_ENTRY_NATIVE)) {
        return true;
    }
    nbp_thread *thread = current_thread(callees, NBP_ENTRY_NATIVE);
    if (!thread || take_shortcut(callees, thread, callable, key, line, NBP_ENTRY_NATIVE)) {
        return true;
    }
    if (caller_is_listed(callees, thread, NBP_ENTRY_NATIVE) && !nbp_native_is_ours(callable)) {
        int64_t start_ticks = nbp_ticks();
        uint32_t path = find_path(callees, thread, key, native_function(callees, callable, key),
                                  line, NBP_ENTRY_NATIVE);
        leave_out_since(thread, start_ticks);
        enter(callees, thread, callable, path, NBP_ENTRY_NATIVE);
    } else {
        thread->probe_ticks += callees->tracer.costs.ignored_ticks;
    }
    return true;
}

void nbp_callees_charge_sites(nbp_callees *callees, PyObject *callable, int count) {
    const nbp_call_costs *costs = &callees->tracer.costs;
    nbp_thread *thread = nbp_thread_under_gil();
    if (thread) {
        int64_t ticks =
            PyFunction_Check(unbound(callable)) ? costs->site_ticks : costs->ignored_ticks;
        nbp_call_tracer_charge(&callees->tracer, thread,
                               row_of(calling_line(callees, NBP_ENTRY_NATIVE)), count * ticks);
    }
}

void nbp_callees_pop_python(nbp_callees *callees, PyObject *code) {
    nbp_thread *thread = current_thread(callees, NBP_ENTRY_NATIVE);
    const nbp_call *top = thread ? nbp_thread_top_call(thread) : NULL;
    if (top && top->token == code) {
        nbp_call_tracer_pop(&callees->tracer, thread);
    } else if (top) {
        nbp_call_tracer_leave_buried(&callees->tracer, thread, code);
    }
}

void nbp_callees_pop_native(nbp_callees *callees, PyObject *callable) {
    /* Hot code also comes here for each callable that has no row, and should stay quick. */
    nbp_thread *thread = nbp_plain_hot_thread();
    thread = thread ? thread : current_thread(callees, NBP_ENTRY_NATIVE);
    const nbp_call *top = thread ? nbp_thread_top_call(thread) : NULL;
    if (top && top->token == unbound(callable)) {
        nbp_call_tracer_pop(&callees->tracer, thread);
    }
}

void nbp_callees_sample(nbp_callees *callees, const nbp_thread *thread, nbp_peek *peek,
                        int64_t weight_ticks) {
    const nbp_greenlet_mark *mark = &thread->call_greenlet;
    if (mark->has_switched && nbp_greenlets_has_left(mark, peek, thread->python_state)) {
        nbp_call_tracer_sample_unseen(&callees->tracer, thread, weight_ticks);
    } else {
        nbp_call_tracer_sample(&callees->tracer, thread, weight_ticks);
    }
}

void nbp_callees_stop(nbp_callees *callees, int64_t now_ticks) {
    nbp_call_tracer_stop(&callees->tracer, now_ticks);
    nbp_shortcuts_settle(&callees->shortcuts, &callees->tracer);
}

void nbp_callees_enter_running(nbp_callees *callees, const void *outermost) {
    nbp_thread *thread = current_thread(callees, NBP_ENTRY_NATIVE);
    code_list running = {0};
    nbp_stack stack = nbp_frames_of(PyThreadState_GetUnchecked());
    bool is_found = false;
    PyObject **slot;
    for (nbp_frame frame;
         thread && !is_found && stack.next(&stack, &frame) && (slot = nbp_array_push(&running));) {
        *slot = (PyObject *)frame.code;
        const nbp_plan *plan = nbp_sources_plan(callees->sources, frame.code);
        is_found = frame.code == outermost || (plan && plan->is_top_level);
    }
    if (is_found) {
        enter_all(callees, thread, &running, true);
    }
    nbp_array_free(&running);
}
