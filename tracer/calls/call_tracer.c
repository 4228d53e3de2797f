#include "tracer/calls/call_tracer.h"

#include "tracer/recording/clock.h"

void nbp_call_tracer_set_costs(nbp_call_tracer *tracer, const nbp_call_costs *calibrated) {
    tracer->costs = *calibrated;
    nbp_cost_tracker_init(&tracer->cost_tracker, calibrated);
}

static void turn(nbp_call_tracer *tracer, nbp_thread *thread, int64_t now_ticks, nbp_stratum next) {
    nbp_stretch_turn(&thread->call_stretch, tracer->tree.ticks.items,
                     now_ticks - thread->probe_ticks, next);
}

static int64_t observe(nbp_call_tracer *tracer, nbp_thread *thread, bool is_hot) {
    int64_t now_ticks = nbp_ticks();
    thread->probe_ticks += tracer->costs.timed_ticks;
    turn(tracer, thread, now_ticks, nbp_stratum_of(nbp_thread_call_path(thread), is_hot));
    nbp_budget_spend(&tracer->budget, now_ticks, tracer->costs.timed_ticks);
    return now_ticks;
}

static bool needs_clock(const nbp_thread *thread, const nbp_call_path *path) {
    return !path->is_hot || nbp_stretch_stratum(&thread->call_stretch) % 2 == 0;
}

static bool has_room_for_span(const nbp_call_tracer *tracer) {
    return tracer->spans.count < tracer->most_spans && tracer->spans.count + 1 < 1 << NBP_SPAN_BITS;
}

static void begin_span(nbp_call_tracer *tracer, const nbp_thread *thread, nbp_call *call,
                       int64_t now_ticks) {
    nbp_call_span *span = has_room_for_span(tracer) ? nbp_array_push(&tracer->spans) : NULL;
    if (span) {
        uint32_t function = tracer->tree.paths.items[call->path].function;
        *span = (nbp_call_span){now_ticks, now_ticks, function, (int32_t)thread->id};
    }
    call->span = span ? (uint32_t)tracer->spans.count : 0;
}

static void time_entry(nbp_call_tracer *tracer, nbp_thread *thread, nbp_call *call) {
    nbp_call_path *path = &tracer->tree.paths.items[call->path];
    /* A root is never hot, so that a thread has no open stretch when it ends. */
    if (!path->is_hot && path->parent && !has_room_for_span(tracer)) {
        path->is_hot = nbp_budget_demotes(&tracer->budget, path->entries);
    }
    begin_span(tracer, thread, call, observe(tracer, thread, path->is_hot));
}

static void time_exit(nbp_call_tracer *tracer, nbp_thread *thread, const nbp_call *call) {
    bool is_hot = tracer->tree.paths.items[call->path].is_hot && nbp_thread_call_path(thread);
    int64_t now_ticks = observe(tracer, thread, is_hot);
    if (call->span) {
        tracer->spans.items[call->span - 1].end_ticks = now_ticks;
    }
}

static nbp_call *push(nbp_thread *thread, nbp_call filled) {
    nbp_call *call = thread->calls.count < thread->calls.capacity
                         ? &thread->calls.items[thread->calls.count++]
                         : nbp_array_push(&thread->calls);
    if (call) {
        *call = filled;
    }
    return call;
}

void nbp_call_tracer_count(nbp_call_tracer *tracer, uint32_t from, uint32_t to, nbp_entry_kind kind,
                           int64_t entries, int64_t probe_ticks) {
    nbp_call_path *paths = tracer->tree.paths.items;
    int64_t both = nbp_call_probe_ticks(&tracer->costs, kind);
    int64_t callee_ticks = tracer->costs.entry[kind].callee_ticks;
    if (probe_ticks != both) {
        callee_ticks = both ? probe_ticks * callee_ticks / both : 0;
    }
    paths[from].probe_ticks += probe_ticks - callee_ticks;
    paths[to].probe_ticks += callee_ticks;
    /* The start and the return of traced code are on its own lines, where samples show them. */
    if (paths[to].nearest_row != NBP_NOWHERE &&
        !tracer->tree.functions.items[paths[to].function].is_traced) {
        nbp_row_ticks_add(&tracer->row_probes, paths[to].nearest_row, probe_ticks);
    }
    paths[to].calls += kind == NBP_ENTRY_RESUMPTION ? 0 : entries;
    paths[to].entries += entries;
}

void nbp_call_tracer_charge(nbp_call_tracer *tracer, nbp_thread *thread, uint32_t row,
                            int64_t ticks) {
    nbp_call_path *path = &tracer->tree.paths.items[nbp_thread_call_path(thread)];
    path->probe_ticks += ticks;
    nbp_row_ticks_add(&tracer->row_probes, row == NBP_NOWHERE ? path->nearest_row : row, ticks);
    thread->call_probe_ticks += ticks;
}

void nbp_call_tracer_enter(nbp_call_tracer *tracer, nbp_thread *thread, const void *token,
                           uint32_t to, nbp_entry_kind kind) {
    nbp_call filled = {.token = token, .path = to, .is_native = kind == NBP_ENTRY_NATIVE};
    nbp_call *call = push(thread, filled);
    if (!call) {
        return;
    }
    int64_t probe_ticks = nbp_call_probe_ticks(&tracer->costs, kind);
    nbp_call_tracer_count(tracer, nbp_thread_call_path(thread), to, kind, 1, probe_ticks);
    thread->call_probe_ticks += probe_ticks;
    atomic_store_explicit(&thread->call_path, to, memory_order_relaxed);
    if (needs_clock(thread, &tracer->tree.paths.items[to])) {
        time_entry(tracer, thread, call);
    }
}

void nbp_call_tracer_pop(nbp_call_tracer *tracer, nbp_thread *thread) {
    const nbp_call *call = &thread->calls.items[--thread->calls.count];
    if (!call->is_muted) {
        atomic_store_explicit(&thread->call_path, thread->calls.count ? call[-1].path : 0,
                              memory_order_relaxed);
        if (needs_clock(thread, &tracer->tree.paths.items[call->path]) || call->span) {
            time_exit(tracer, thread, call);
        }
    }
}

void nbp_call_tracer_enter_muted(nbp_call_tracer *tracer, nbp_thread *thread, const void *token) {
    nbp_call filled = {.token = token, .path = nbp_thread_call_path(thread), .is_muted = true};
    push(thread, filled);
    thread->probe_ticks += nbp_call_probe_ticks(&tracer->costs, NBP_ENTRY_CALL);
}

void nbp_call_tracer_leave_buried(nbp_call_tracer *tracer, nbp_thread *thread, const void *token) {
    size_t depth = thread->calls.count;
    while (depth && thread->calls.items[depth - 1].token != token) {
        depth--;
    }
    while (depth && thread->calls.count >= depth) {
        nbp_call_tracer_pop(tracer, thread);
    }
}

static void end_spans(nbp_call_tracer *tracer, const nbp_thread *thread, int64_t now_ticks) {
    for (size_t at = 0; at < thread->calls.count; at++) {
        if (thread->calls.items[at].span) {
            tracer->spans.items[thread->calls.items[at].span - 1].end_ticks = now_ticks;
        }
    }
}

/* A greenlet that runs only native code, as gevent's hub does while it waits, meets no probe. Only
 * the sampler sees it. */
static void watch_unseen_greenlets(nbp_call_tracer *tracer) {
    nbp_function unseen = {.name = "<greenlets in native code>"};
    tracer->unseen_greenlets_path = nbp_call_tree_descend(
        &tracer->tree, 0, nbp_call_tree_add_function(&tracer->tree, unseen), NBP_NOWHERE);
    if (tracer->budget.start_sampling) {
        tracer->budget.start_sampling(tracer->budget.context);
    }
}

void nbp_call_tracer_switch(nbp_call_tracer *tracer, nbp_thread *thread, const void *from,
                            const void *to) {
    int64_t now_ticks = nbp_ticks();
    if (!tracer->unseen_greenlets_path) {
        watch_unseen_greenlets(tracer);
    }
    if (tracer->most_spans) {
        end_spans(tracer, thread, now_ticks);
    }
    nbp_suspended_calls_swap(&tracer->suspended, thread, from, to);
    const nbp_call *top = nbp_thread_top_call(thread);
    atomic_store_explicit(&thread->call_path, top ? top->path : 0, memory_order_relaxed);
    turn(tracer, thread, now_ticks, nbp_stratum_of(nbp_thread_call_path(thread), false));
    /* In the timeline its calls begin again, as those of a generator do. */
    for (size_t at = 0; tracer->most_spans && at < thread->calls.count; at++) {
        nbp_call *call = &thread->calls.items[at];
        if (!call->is_muted) {
            tracer->tree.paths.items[call->path].entries++;
            begin_span(tracer, thread, call, now_ticks);
        }
    }
    thread->probe_ticks += nbp_ticks() - now_ticks + tracer->costs.timed_ticks;
}

void nbp_call_tracer_stop(nbp_call_tracer *tracer, int64_t now_ticks) {
    nbp_threads_lock();
    for (nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        turn(tracer, thread, now_ticks, 0);
        end_spans(tracer, thread, now_ticks);
        atomic_store_explicit(&thread->call_path, 0, memory_order_relaxed);
        thread->calls.count = 0;
        thread->call_greenlet = (nbp_greenlet_mark){0};
    }
    nbp_latest.plain_thread_pointer = nbp_latest.thread_pointer;
    nbp_threads_unlock();
    nbp_suspended_calls_free(&tracer->suspended);
}

void nbp_call_tracer_catch_up(nbp_call_tracer *tracer, int64_t now_ticks) {
    nbp_threads_lock();
    for (nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        turn(tracer, thread, now_ticks, nbp_stretch_stratum(&thread->call_stretch));
        end_spans(tracer, thread, now_ticks);
    }
    nbp_threads_unlock();
}

bool nbp_call_tracer_copy(const nbp_call_tracer *tracer, nbp_call_tracer *copy, nbp_arena *arena) {
    nbp_threads_lock();
    *copy = *tracer;
    bool ok = nbp_array_unshare(&copy->shares.seen, arena) &&
              nbp_array_unshare(&copy->tree.functions, arena) &&
              nbp_array_unshare(&copy->tree.paths, arena) &&
              nbp_array_unshare(&copy->tree.ticks, arena);
    nbp_threads_unlock();
    return ok;
}

void nbp_call_tracer_sample(nbp_call_tracer *tracer, const nbp_thread *thread,
                            int64_t weight_ticks) {
    nbp_stratum stratum = nbp_stretch_stratum(&thread->call_stretch);
    uint32_t path = nbp_thread_call_path(thread);
    if (stratum % 2 && stratum == nbp_stretch_stratum(&thread->call_stretch)) {
        nbp_shares_add(&tracer->shares, stratum, path, weight_ticks);
    } else if (stratum && stratum % 2 == 0 && thread->call_greenlet.has_switched) {
        /* It weighs against the samples of unseen greenlets in the same stratum. */
        nbp_shares_add(&tracer->shares, stratum, stratum / 2, weight_ticks);
    }
}

void nbp_call_tracer_sample_unseen(nbp_call_tracer *tracer, const nbp_thread *thread,
                                   int64_t weight_ticks) {
    nbp_stratum stratum = nbp_stretch_stratum(&thread->call_stretch);
    if (stratum && tracer->unseen_greenlets_path) {
        nbp_shares_add(&tracer->shares, stratum, tracer->unseen_greenlets_path, weight_ticks);
    }
}

void nbp_call_tracer_credit(nbp_call_tracer *tracer, uint32_t path, int64_t weight_ticks) {
    nbp_stratum everything = nbp_stratum_of(0, true);
    if (path) {
        tracer->tree.ticks.items[everything] += weight_ticks;
        nbp_shares_add(&tracer->shares, everything, path, weight_ticks);
    }
}
