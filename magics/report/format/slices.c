#include "magics/report/format/slices.h"

#include <stdio.h>

const nbp_slice nbp_slice_table[NBP_SLICE_COUNT] = {
    [NBP_SLICE_CPU] = {"cpu", "CPU", "computing"},
    [NBP_SLICE_GC] = {"gc", "GC", "collecting garbage"},
    [NBP_SLICE_IMPORT] = {"import", "import", "importing"},
    [NBP_SLICE_COMPILE] = {"compile", "compile", "compiling"},
    [NBP_SLICE_LOOP_BLOCKED] = {"loop_blocked", "holds loop", "holding up the event loop"},
    [NBP_SLICE_GIL] = {"gil", "GIL", "queueing for the GIL"},
    [NBP_SLICE_NO_CORE] = {"no_core", "", "waiting for a free core"},
    [NBP_SLICE_BLOCKED] = {"blocked", "blocked", "blocked"},
    [NBP_SLICE_WORKERS] = {"workers", "workers", "waiting for worker processes"},
    [NBP_SLICE_DEVICE] = {"device", "device", "waiting for the device"},
    [NBP_SLICE_AWAIT] = {"await", "await", "suspended in await"},
    [NBP_SLICE_OUTPUT] = {"output", "output", "showing outputs"},
    [NBP_SLICE_UNKNOWN] = {"unknown", "", "cause not measured"},
};

nbp_slice_id nbp_slice_named(const char *cause) {
    if (cause && strcmp(cause, "display") == 0) {
        return NBP_SLICE_OUTPUT;
    }
    nbp_slice_id id = 0;
    while (id < NBP_SLICE_UNKNOWN && !(cause && strcmp(cause, nbp_slice_table[id].cause) == 0)) {
        id++;
    }
    return id;
}

int64_t nbp_slices_sum(const nbp_slices *slices) {
    int64_t sum_ns = 0;
    for (nbp_slice_id id = 0; id < NBP_SLICE_COUNT; id++) {
        sum_ns = nbp_plus(sum_ns, slices->ns[id]);
    }
    return sum_ns;
}

void nbp_slices_add(nbp_slices *sum, const nbp_slices *more, int64_t ns) {
    int64_t more_ns = nbp_slices_sum(more);
    if (ns > 0 && more_ns > 0) {
        sum->cores +=
            (more->cores - sum->cores) * (double)ns / ((double)nbp_slices_sum(sum) + (double)ns);
    }
    for (nbp_slice_id id = 0; id < NBP_SLICE_COUNT; id++) {
        sum->ns[id] = nbp_plus(sum->ns[id], nbp_portion(ns, more->ns[id], more_ns));
    }
}

/* Moves at most `ns`, and returns what was not there to move. */
static int64_t move(nbp_slices *slices, nbp_slice_id from, nbp_slice_id to, int64_t ns) {
    int64_t lacking_ns = nbp_minus(ns, slices->ns[from]), moved_ns = nbp_minus(ns, lacking_ns);
    slices->ns[from] -= moved_ns;
    slices->ns[to] = nbp_plus(slices->ns[to], moved_ns);
    return lacking_ns;
}

static double cores_of(const nbp_figures *figures) {
    return figures->process_cpu_ns > 0 && figures->self_ns > 0
               ? (double)figures->process_cpu_ns / (double)figures->self_ns
               : 0;
}

nbp_slices nbp_slices_of(const nbp_figures *figures) {
    nbp_slices slices = {.cores = cores_of(figures)};
    nbp_slice_id rest = figures->cpu_ns < 0 ? NBP_SLICE_UNKNOWN : NBP_SLICE_NO_CORE;
    slices.ns[rest] = nbp_larger(figures->self_ns, 0);
    move(&slices, rest, NBP_SLICE_DEVICE, figures->wait_ns);
    move(&slices, rest, NBP_SLICE_BLOCKED, nbp_minus(figures->blocked_ns, figures->wait_ns));
    move(&slices, rest, NBP_SLICE_GIL, figures->gil_ns);
    move(&slices, rest, NBP_SLICE_CPU, figures->cpu_ns);
    move(&slices, NBP_SLICE_CPU, NBP_SLICE_GC, figures->gc_ns);
    return slices;
}

void nbp_slices_refine(nbp_slices *slices, const nbp_figures *figures) {
    nbp_slices own = nbp_slices_of(figures);
    slices->cores = own.cores;
    int64_t wait_ns = nbp_portion(nbp_slices_sum(slices), figures->wait_ns, figures->self_ns);
    int64_t spun_ns = move(slices, NBP_SLICE_BLOCKED, NBP_SLICE_DEVICE, wait_ns);
    move(slices, NBP_SLICE_CPU, NBP_SLICE_DEVICE, spun_ns);
    int64_t queued_ns = own.ns[NBP_SLICE_NO_CORE];
    for (nbp_slice_id id = NBP_SLICE_CPU; id <= NBP_SLICE_GC; id++) {
        move(slices, id, NBP_SLICE_NO_CORE,
             nbp_portion(slices->ns[id], queued_ns, nbp_plus(queued_ns, figures->cpu_ns)));
    }
}

/* The longest slice of a known cause, other than `except`. */
static nbp_slice_id longest(const nbp_slices *slices, nbp_slice_id except) {
    nbp_slice_id found = except == 0;
    for (nbp_slice_id id = found; id < NBP_SLICE_UNKNOWN; id++) {
        found = id != except && slices->ns[id] > slices->ns[found] ? id : found;
    }
    return found;
}

/* A wait for a core is no cause of its own, but a part of the computing that it held up. Returns
 * the part of a core that the thread got. */
static double absorb_wait_for_core(nbp_slices *slices) {
    int64_t queued_ns = slices->ns[NBP_SLICE_NO_CORE];
    int64_t ran_ns = nbp_plus(slices->ns[NBP_SLICE_CPU], slices->ns[NBP_SLICE_GC]);
    move(slices, NBP_SLICE_NO_CORE, NBP_SLICE_GC,
         nbp_portion(queued_ns, slices->ns[NBP_SLICE_GC], ran_ns));
    move(slices, NBP_SLICE_NO_CORE, NBP_SLICE_CPU, queued_ns);
    return (double)ran_ns / (double)nbp_larger(nbp_plus(ran_ns, queued_ns), 1);
}

nbp_formatted nbp_slices_in_words(nbp_slices slices) {
    nbp_formatted words = {0};
    int64_t sum_ns = nbp_slices_sum(&slices);
    if (slices.ns[NBP_SLICE_UNKNOWN] >= sum_ns / 2) {
        return words;
    }
    bool was_starved = slices.ns[NBP_SLICE_NO_CORE] > sum_ns / 3;
    double own_cores = absorb_wait_for_core(&slices);
    nbp_slice_id first = longest(&slices, NBP_SLICE_UNKNOWN), second = longest(&slices, first);
    bool has_second = slices.ns[second] > sum_ns / 5;
    /* One core goes without saying, unless the row only waited for the threads that used it. */
    bool only_waited = slices.ns[NBP_SLICE_BLOCKED] > sum_ns - sum_ns / 5;
    bool has_cores = was_starved || slices.cores >= (only_waited ? 0.5 : 1.25);
    nbp_formatted cores = nbp_as_cores(slices.cores > 0 ? slices.cores : own_cores);
    snprintf(words.text, sizeof words.text, "%s%s%s%s%.12s", nbp_slice_table[first].word,
             has_second ? " + " : "", has_second ? nbp_slice_table[second].word : "",
             has_cores ? ", " : "", has_cores ? cores.text : "");
    return words;
}
