#include "magics/report/findings/signs.h"

#define SIGN(name)                                                                                 \
    bool name(const nbp_evidence *evidence __attribute__((unused)),                                \
              const nbp_frame_row *frame __attribute__((unused)),                                  \
              const nbp_expression *expression __attribute__((unused)))

enum {
    MANY_PASSES = 20,
    SEVERAL_PASSES = 4,
};

static const nbp_frame_row *above(const nbp_evidence *evidence, const nbp_frame_row *frame) {
    return nbp_frame_at(evidence->profile, frame->parent);
}

/* Lambdas and comprehensions have no hits of their own. */
static bool has_own_hits(const nbp_line_costs *line) {
    const char *statement = line->source ? line->source + strspn(line->source, " \t") : "";
    return line->row && line->row->hits > 0 && !strstr(statement, " for ") &&
           !strstr(statement, "lambda");
}

/* How often `frame` ran its line, or at most called its callee. NBP_NONE if nothing counted that.
 */
static int64_t passes_of(const nbp_evidence *evidence, const nbp_frame_row *frame) {
    const nbp_line_costs *line = nbp_line_of(evidence->costs, frame);
    if (has_own_hits(line)) {
        return line->row->hits;
    }
    int64_t calls = NBP_NONE;
    for (size_t at = 0; frame->callee && at < evidence->profile->functions.count; at++) {
        const nbp_function_row *function = &evidence->profile->functions.items[at];
        if (function->name == frame->callee && function->file == frame->callee_file) {
            calls = nbp_plus(calls, function->calls);
        }
    }
    return calls;
}

static bool repeats(const nbp_evidence *evidence, const nbp_frame_row *frame, int64_t least) {
    int64_t passes = passes_of(evidence, frame);
    if (passes != NBP_NONE) {
        return passes >= least;
    }
    for (; frame; frame = above(evidence, frame)) {
        const nbp_line_costs *line = nbp_line_of(evidence->costs, frame);
        if (has_own_hits(line) ? line->row->hits >= least : frame->loop != NULL) {
            return true;
        }
    }
    return false;
}

/* The time of the moments in frames that `counts` accepts. */
static int64_t time_in(const nbp_profile *profile, const nbp_frame_row *given,
                       bool (*counts)(const nbp_frame_row *frame, const nbp_frame_row *given)) {
    int64_t sum_ns = 0;
    for (size_t at = 0; at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        if (moment->frame >= 0 && counts(&profile->frames.items[moment->frame], given)) {
            sum_ns = nbp_plus(sum_ns, moment->ns);
        }
    }
    return sum_ns;
}

static bool in_same_function(const nbp_frame_row *frame, const nbp_frame_row *given) {
    return frame->file == given->file && frame->function == given->function;
}

static bool in_same_call(const nbp_frame_row *frame, const nbp_frame_row *given) {
    return frame->file == given->file && frame->line == given->line &&
           frame->callee == given->callee;
}

SIGN(nbp_iterates_rows) {
    return nbp_matches("DataFrame.iterrows", frame->callee);
}

SIGN(nbp_indexes_each_value) {
    enum {
        MANY_VALUES = 500
    };
    /* Two plain labels or numbers, and so neither a mask nor a slice. */
    return nbp_matches("_LocationIndexer.__[gs]etitem__", frame->callee) &&
           nbp_matches("*.?(i)loc\\[+([a-z_0-9]),?( )+([A-Za-z_0-9'\" ])]", expression->text) &&
           passes_of(evidence, frame) >= MANY_VALUES;
}

SIGN(nbp_grows_by_call) {
    const char *target = expression->target;
    /* A slice keeps it from growing, as in `window = np.append(window[1:], x)`. */
    const char *input = *target ? nbp_find_name(expression->text, target) : NULL;
    return input && input[strlen(target)] != '[' && repeats(evidence, frame, MANY_PASSES) &&
           !strstr(frame->source, ")[");
}

SIGN(nbp_grows_by_operator) {
    size_t size = strlen(expression->target);
    bool adds_list = size && strncmp(expression->text, expression->target, size) == 0 &&
                     nbp_matches("?( )+?( )\\[*", expression->text + size);
    bool adds_row = nbp_matches("*.loc\\[len(*", expression->text) &&
                    nbp_matches("*__setitem__", frame->callee);
    return (adds_row || (adds_list && !frame->callee)) && repeats(evidence, frame, MANY_PASSES);
}

SIGN(nbp_searches_sequence) {
    enum {
        SLOWEST_LOOKUP_NS = 2000,
        SAMPLES_FOR_A_RATIO = 15,
    };
    if (!*expression->container || frame->callee) {
        return false;
    }
    if (has_own_hits(evidence->line)) {
        return evidence->line->row->hits >= MANY_PASSES &&
               evidence->expression_ns / evidence->line->row->hits > SLOWEST_LOOKUP_NS;
    }
    /* Without a count, the loop around it is the yardstick: no lookup by hash dwarfs that. */
    int64_t function_ns = time_in(evidence->profile, frame, in_same_function);
    return evidence->expression_ns >= function_ns - function_ns / 20 &&
           evidence->line->by_cause[evidence->cause].samples >= SAMPLES_FOR_A_RATIO &&
           repeats(evidence, frame, MANY_PASSES);
}

SIGN(nbp_formats_column) {
    return nbp_matches("*.dt.strftime", expression->call) ||
           nbp_matches("*/pandas/core/indexes/*", frame->callee_file);
}

SIGN(nbp_parses_each_value) {
    if (nbp_matches("*.@(apply|map)", expression->call)) {
        return nbp_matches("*.@(apply|map)(*([a-z_.])to_datetime[,)]*", expression->text) &&
               nbp_matches("Series.*", frame->callee);
    }
    const nbp_frame_row *caller = above(evidence, frame);
    enum {
        MANY_VALUES = 500 /* a loop with fewer passes is as likely to go over files or chunks */
    };
    return (caller && nbp_matches("Series.@(apply|map)", caller->callee)) ||
           passes_of(evidence, frame) >= MANY_VALUES;
}

SIGN(nbp_parses_without_format) {
    return nbp_matches("*)", expression->text) &&
           !nbp_matches("*@(format|unit)?( )=*", expression->text) &&
           !repeats(evidence, frame, MANY_PASSES);
}

static bool calls_back(const nbp_evidence *evidence, const nbp_frame_row *frame) {
    bool has_callback = frame != evidence->frame || strstr(frame->source, "lambda");
    for (size_t at = 0; !has_callback && at < evidence->profile->frames.count; at++) {
        has_callback = above(evidence, &evidence->profile->frames.items[at]) == frame;
    }
    if (frame != evidence->frame) {
        int64_t passes = passes_of(evidence, evidence->frame);
        has_callback = passes == NBP_NONE || passes >= MANY_PASSES;
    }
    return has_callback && time_in(evidence->profile, frame, in_same_call) >= evidence->ns / 8;
}

static bool is_on_groups(const nbp_frame_row *frame) {
    return nbp_matches("*/pandas/core/groupby/*", frame->callee_file);
}

SIGN(nbp_calls_back_by_group) {
    return is_on_groups(frame) && calls_back(evidence, frame);
}

SIGN(nbp_calls_back_by_row) {
    bool is_by_row = nbp_matches("Series.*", frame->callee) ||
                     nbp_matches("*axis?( )=?( )@(1|?columns?)*", frame->source);
    return is_by_row && !is_on_groups(frame) && calls_back(evidence, frame);
}

SIGN(nbp_is_quick_and_frequent) {
    enum {
        FREQUENT = 100000,
        QUICK_NS = 2000,
    };
    const nbp_line_costs *line = evidence->line;
    int64_t count = has_own_hits(line) ? line->row->hits : NBP_NONE;
    int64_t ns = count > 0 ? line->row->figures.total_ns : 0;
    return count >= FREQUENT && ns / count <= QUICK_NS && !*expression->container &&
           !(frame && frame->callee);
}

/* Whether the work is spread over threads or tasks already. */
static bool is_concurrent(const nbp_evidence *evidence, const nbp_frame_row *frame) {
    for (; frame; frame = above(evidence, frame)) {
        if (nbp_matches("*/@(concurrent/futures/*|multiprocessing/*|joblib/*|threading.py)",
                        frame->callee_file) ||
            nbp_matches("*@(gather|as_completed|TaskGroup|create_task|asyncio.wait)\\(*",
                        frame->source)) {
            return true;
        }
    }
    return false;
}

/* The innermost frame of the stack that is in a loop. NULL if that is a `while`, which polls or
 * retries, or if it made few passes. */
static const nbp_frame_row *in_for_loop(const nbp_evidence *evidence, const nbp_frame_row *frame) {
    while (frame && !frame->loop) {
        frame = above(evidence, frame);
    }
    return frame && strcmp(frame->loop, "for") == 0 && repeats(evidence, frame, SEVERAL_PASSES)
               ? frame
               : NULL;
}

SIGN(nbp_runs_in_threads) {
    return is_concurrent(evidence, frame);
}

SIGN(nbp_waits_in_turn) {
    return in_for_loop(evidence, frame) && !is_concurrent(evidence, frame);
}

SIGN(nbp_awaits_in_turn) {
    const nbp_frame_row *looping = in_for_loop(evidence, frame);
    if (!looping || is_concurrent(evidence, frame)) {
        return false;
    }
    nbp_expression awaited = nbp_expression_of(looping);
    return *awaited.call &&
           !nbp_matches("?(*.)@(sleep|wait|wait_for|acquire|join|drain|recv|read*|put)",
                        awaited.call) &&
           !nbp_matches("*.get\\(\\)", awaited.text);
}

SIGN(nbp_mostly_blocked) {
    const nbp_line_row *row = evidence->line->row;
    return row && row->figures.blocked_ns > row->figures.self_ns / 2;
}

static bool is_in_loader(const nbp_frame_row *frame) {
    return nbp_matches("*DataLoaderIter.__next__", frame->callee);
}

SIGN(nbp_loader_waits) {
    return is_in_loader(frame) &&
           (evidence->cause == NBP_FOUND_WORKERS || frame == evidence->frame);
}

SIGN(nbp_loader_loads) {
    return is_in_loader(frame) && frame != evidence->frame;
}

static nbp_line_wait wait_of(const nbp_evidence *evidence) {
    const nbp_line_wait *wait =
        nbp_line_wait_of(&evidence->costs->worker_waits, evidence->profile, evidence->frame);
    return wait ? *wait : (nbp_line_wait){0};
}

SIGN(nbp_workers_start) {
    return wait_of(evidence).starting_ns > wait_of(evidence).ns / 2;
}

SIGN(nbp_workers_pickle) {
    return wait_of(evidence).pickling_ns > wait_of(evidence).ns / 2;
}

SIGN(nbp_has_no_workers) {
    return !evidence->costs->worker_waits.count;
}

SIGN(nbp_worker_straggles) {
    return wait_of(evidence).straggling_ns > wait_of(evidence).ns / 2;
}

static int64_t busiest_device_ns(const nbp_profile *profile) {
    int64_t busy_ns = NBP_NONE;
    for (size_t at = 0; at < profile->devices.count; at++) {
        busy_ns = nbp_larger(busy_ns, profile->devices.items[at].busy_ns);
    }
    return busy_ns;
}

SIGN(nbp_device_is_busy) {
    int64_t whole_ns = nbp_plus(evidence->costs->run_ns, evidence->profile->device_tail_ns);
    return busiest_device_ns(evidence->profile) >= whole_ns - whole_ns / 5;
}

SIGN(nbp_device_mostly_copies) {
    int64_t copy_ns = 0, copies = 0;
    for (size_t at = 0; at < evidence->profile->device_ops.count; at++) {
        const nbp_device_op_row *op = &evidence->profile->device_ops.items[at];
        if (strcmp(op->kind, "copy") == 0) {
            copy_ns = nbp_plus(copy_ns, op->device_ns);
            copies = nbp_plus(copies, op->count);
        }
    }
    return copies >= MANY_PASSES && copy_ns > evidence->costs->device_ns / 2 &&
           copy_ns > evidence->ns / 2;
}

SIGN(nbp_syncs_each_pass) {
    const nbp_costs *costs = evidence->costs;
    const nbp_line_costs *waiter = &costs->lines.items[costs->waiter];
    const nbp_moment_row *wait = waiter->by_cause[NBP_FOUND_DEVICE].moment;
    const nbp_frame_row *waiting =
        nbp_frame_at(evidence->profile, wait ? wait->frame : waiter->frame);
    if (!waiting || costs->longest_wait_ns < costs->run_ns / 10 ||
        busiest_device_ns(evidence->profile) < 0 ||
        nbp_device_is_busy(evidence, frame, expression)) {
        return false;
    }
    return nbp_matches(
               "?(*.)@(item|cpu|numpy|tolist|get|asnumpy|float|int|bool|synchronize|finish)",
               nbp_expression_of(waiting).call) &&
           repeats(evidence, waiting, MANY_PASSES);
}

SIGN(nbp_has_line) {
    return evidence->line->file != NULL;
}
