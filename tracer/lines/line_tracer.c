#include "tracer/lines/line_tracer.h"

#include "tracer/recording/clock.h"

static nbp_line_tracer *active; /* under the lock */

static void turn(nbp_line_tracer *tracer, nbp_thread *thread, int64_t now_ticks, nbp_stratum next) {
    nbp_stratum ending = nbp_stretch_stratum(&thread->line_stretch);
    nbp_chain *chain = &tracer->chains->all.items[ending / 2];
    chain->idle_probe_ticks[ending % 2] += thread->idle_probe_ticks;
    chain->delay_ticks[ending % 2] += thread->delay.ticks - thread->line_delay_ticks;
    thread->idle_probe_ticks = 0;
    thread->line_delay_ticks = thread->delay.ticks;
    nbp_stretch_turn(&thread->line_stretch, tracer->chains->ticks.items,
                     now_ticks - nbp_thread_probe_ticks(thread), next);
}

static void thread_ending(nbp_thread *thread) {
    turn(active, thread, nbp_ticks(), 0);
}

void nbp_line_tracer_start(nbp_line_tracer *tracer, int64_t now_ticks) {
    tracer->start_ticks = tracer->budget.refilled_ticks = now_ticks;
    tracer->start_probe_ticks = nbp_threads_probe_ticks();
    nbp_threads_lock();
    active = tracer;
    nbp_thread_ending = thread_ending;
    nbp_threads_unlock();
}

static void settle_awaits(nbp_source_row *row, int64_t now_ticks) {
    row->await_ticks += row->awaiting * (now_ticks - row->awaiting_since_ticks);
    row->awaiting_since_ticks = now_ticks;
}

/* A counter's cost varies with the code around it and with the machine's load. Where it stands on
 * an idle instruction, the samples on that instruction measure it in place. The calibration counts
 * for as much as a few samples, so that it prevails in a short run. */
static void correct_probe_cost(nbp_line_tracer *tracer) {
    enum {
        CALIBRATION_SAMPLES = 8
    };
    nbp_chains *chains = tracer->chains;
    double calibrated = 0, prior = CALIBRATION_SAMPLES * nbp_shares_mean_weight(&tracer->shares);
    for (size_t stratum = 1; stratum < chains->all.count * 2; stratum++) {
        int64_t taken = chains->all.items[stratum / 2].idle_probe_ticks[stratum % 2];
        calibrated += (double)taken;
    }
    if (prior == 0) {
        return;
    }
    double excess = ((double)tracer->idle_sampled_ticks + prior) / (calibrated + prior) - 1;
    for (size_t stratum = 1; stratum < chains->all.count * 2; stratum++) {
        int64_t taken = chains->all.items[stratum / 2].idle_probe_ticks[stratum % 2];
        int64_t more = (int64_t)(excess * (double)taken);
        chains->ticks.items[stratum] -= more;
        tracer->correction_ticks += more;
    }
}

/* Threads that waited for the probes were delayed by the corrected cost too. */
static void correct_delays(nbp_line_tracer *tracer, int64_t all_probe_ticks) {
    nbp_chains *chains = tracer->chains;
    double excess =
        all_probe_ticks > 0 ? (double)tracer->correction_ticks / (double)all_probe_ticks : 0;
    for (size_t stratum = 1; stratum < chains->all.count * 2; stratum++) {
        int64_t taken = chains->all.items[stratum / 2].delay_ticks[stratum % 2];
        chains->ticks.items[stratum] -= (int64_t)(excess * (double)taken);
    }
}

/* For a tracer that nothing changes any more. */
static void settle(nbp_line_tracer *tracer, int64_t now_ticks) {
    correct_probe_cost(tracer);
    if (tracer->call_probes) {
        nbp_call_probes_take_off(tracer->call_probes, &tracer->shares, tracer->chains);
    }
    correct_delays(tracer, nbp_threads_probe_ticks() - tracer->start_probe_ticks);
    nbp_sources *sources = tracer->chains->sources;
    for (size_t row = 0; row < sources->rows.count; row++) {
        settle_awaits(&sources->rows.items[row], now_ticks);
    }
}

void nbp_line_tracer_stop(nbp_line_tracer *tracer, int64_t now_ticks) {
    nbp_threads_lock();
    for (nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        turn(tracer, thread, now_ticks, 0);
        thread->line_greenlet = (nbp_greenlet_mark){0};
    }
    active = NULL;
    nbp_thread_ending = NULL;
    nbp_threads_unlock();
    settle(tracer, now_ticks);
}

bool nbp_line_tracer_copy(nbp_line_tracer *tracer, int64_t now_ticks,
                          nbp_line_tracer_snapshot *copy) {
    nbp_threads_lock();
    bool has_probes = active == tracer;
    for (nbp_thread *thread = nbp_threads; has_probes && thread; thread = thread->next) {
        turn(tracer, thread, now_ticks, nbp_stretch_stratum(&thread->line_stretch));
    }
    *copy = (nbp_line_tracer_snapshot){
        .tracer = *tracer, .chains = *tracer->chains, .sources = *tracer->chains->sources};
    bool ok = nbp_array_unshare(&copy->tracer.shares.seen, &copy->arena) &&
              nbp_array_unshare(&copy->chains.all, &copy->arena) &&
              nbp_array_unshare(&copy->chains.ticks, &copy->arena) &&
              nbp_array_unshare(&copy->sources.rows, &copy->arena);
    nbp_threads_unlock();
    copy->tracer.chains = &copy->chains;
    copy->chains.sources = &copy->sources;
    if (ok && has_probes) {
        settle(&copy->tracer, now_ticks);
    }
    return ok;
}

void nbp_line_tracer_observe(nbp_line_tracer *tracer, nbp_thread *thread, nbp_line_event event) {
    int64_t before = nbp_ticks();
    nbp_threads_lock();
    nbp_stack stack = tracer->own_stack(thread);
    nbp_frame ending = {0};
    const nbp_plan *plan = event == NBP_FRAME_ENDS && stack.next(&stack, &ending)
                               ? nbp_sources_plan(tracer->chains->sources, ending.code)
                               : NULL;
    bool has_ended = plan && plan->is_top_level;
    uint32_t chain = has_ended ? 0 : nbp_chains_find(tracer->chains, &stack, NULL);
    /* When a greenlet leaves its last traced frame, only the sampler sees which line goes on. */
    bool is_sampled = event == NBP_HOT_CODE_BEGINS ||
                      (!chain && !has_ended && thread->line_greenlet.has_switched);
    turn(tracer, thread, before, nbp_stratum_of(chain, is_sampled));
    nbp_threads_unlock();
    /* A greenlet resumes in the middle of a line, where only the sampler can see it. */
    if (thread->line_greenlet.has_switched && tracer->budget.start_sampling) {
        tracer->budget.start_sampling(tracer->budget.context);
    }
    int64_t after = nbp_ticks(), cost = after - before + tracer->costs.timed_ticks;
    thread->probe_ticks += cost;
    nbp_budget_spend(&tracer->budget, after, cost);
}

void nbp_line_tracer_time(nbp_line_tracer *tracer, nbp_thread *thread, nbp_unit *unit) {
    unit->timed_runs += unit->timed_runs < UINT8_MAX;
    if (nbp_budget_demotes(&tracer->budget, unit->timed_runs)) {
        unit->probe &= (uint8_t)~NBP_PROBE_TIMES;
        if (unit->row != NBP_NOWHERE) {
            nbp_threads_lock();
            tracer->chains->sources->rows.items[unit->row].is_hot = true;
            nbp_threads_unlock();
        }
    }
    nbp_line_tracer_observe(tracer, thread,
                            unit->traits & NBP_LEAVES_FRAME ? NBP_FRAME_ENDS : NBP_LINE_BEGINS);
}

void nbp_line_tracer_unwind(nbp_line_tracer *tracer, nbp_thread *thread, const nbp_unit *unit) {
    if (unit->row == NBP_NOWHERE || !tracer->chains->sources->rows.items[unit->row].is_hot) {
        nbp_line_tracer_observe(tracer, thread, NBP_FRAME_ENDS);
    }
}

void nbp_line_tracer_await(nbp_line_tracer *tracer, const nbp_unit *unit, int change,
                           int64_t now_ticks) {
    if (unit->row == NBP_NOWHERE) {
        return;
    }
    nbp_source_row *row = &tracer->chains->sources->rows.items[unit->row];
    settle_awaits(row, now_ticks);
    if (row->awaiting + change >= 0) {
        row->awaiting += change;
    } else {
        row->await_ticks += now_ticks - tracer->start_ticks; /* it was suspended before we began */
    }
}

void nbp_line_tracer_under_way(nbp_line_tracer *tracer, nbp_stack *stack, int change) {
    for (nbp_frame frame; stack->next(stack, &frame);) {
        nbp_plan *plan = nbp_sources_plan(tracer->chains->sources, frame.code);
        if (nbp_plan_unit(plan, frame.unit)) {
            plan->stops[frame.unit] += change;
        }
    }
}

bool nbp_line_tracer_sample(nbp_line_tracer *tracer, nbp_thread *thread, nbp_stack *stack,
                            bool is_in_probe, int64_t weight_ticks) {
    nbp_chains *chains = tracer->chains;
    nbp_stratum stratum = nbp_stretch_stratum(&thread->line_stretch);
    nbp_frame top = {0};
    uint32_t chain = nbp_chains_find(chains, stack, &top);
    if (stack->is_torn) {
        return true;
    }
    const nbp_unit *unit = nbp_plan_unit(nbp_sources_plan(chains->sources, top.code), top.unit);
    if (unit && unit->is_idle) {
        chain = NBP_IN_PROBE;
        tracer->idle_sampled_ticks += weight_ticks;
    } else if (unit && tracer->call_probes &&
               unit->traits & (NBP_ENTERS_FRAME | NBP_LEAVES_FRAME)) {
        chain = NBP_IN_PROBE; /* such an instruction does little but report itself */
    } else if (is_in_probe) {
        uint32_t row = chains->all.items[chain].inner_row;
        if (row != NBP_NOWHERE) {
            chains->sources->rows.items[row].in_callback_ticks += weight_ticks;
        }
        chain = NBP_IN_PROBE;
    } else if (stratum % 2 == 0 && !nbp_chain_is_hot(chains, chain) &&
               !nbp_chain_is_hot(chains, stratum / 2) &&
               !(chain && thread->line_greenlet.has_switched)) {
        chain = stratum / 2; /* between two timed lines, the probes know better */
    }
    nbp_shares_add(&tracer->shares, stratum, chain, weight_ticks);
    uintptr_t before = thread->sampled_at;
    thread->sampled_at = (uintptr_t)top.code + top.unit;
    return thread->sampled_at != before;
}

void nbp_line_tracer_credit(nbp_line_tracer *tracer, uint32_t chain, int64_t weight_ticks) {
    nbp_stratum everything = nbp_stratum_of(0, true);
    if (chain) {
        tracer->chains->ticks.items[everything] += weight_ticks;
        nbp_shares_add(&tracer->shares, everything, chain, weight_ticks);
    }
}
