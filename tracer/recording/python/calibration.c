#include "tracer/recording/python/calibration.h"

#include "tracer/calls/python/reference_task.h"
#include "tracer/lines/python/traced_code.h"
#include "tracer/recording/clock.h"

#include <math.h>
#include <string.h>

enum {
    TURNS = 250, /* of each loop; the numbers stay small enough for Python to have them ready */
    ROUNDS = 4,
    PASSES = 3, /* over all loops, so that a slow moment does not hit one loop alone */
    SOURCE_LINES = 40,
    KEPT_BURSTS = 64,
    NATIVES_PER_TURN = 4, /* those with an instruction of their own lose more under a probe */
};

static const char source[] = "def step(n): return n\n"
                             "def steps(turns):\n"
                             "    for n in turns:\n"
                             "        yield n\n"
                             "class Plain: pass\n"
                             "def lines(turns):\n"
                             "    for n in turns:\n"
                             "        low = n & 7\n"
                             "        high = n - low\n"
                             "        low = high + low\n"
                             "def raises(turns, table={}):\n"
                             "    for n in turns:\n"
                             "        try: table[n]\n"
                             "        except KeyError: pass\n"
                             "def traced_raises(turns, table={}):\n"
                             "    for n in turns:\n"
                             "        try: table[n]\n"
                             "        except KeyError: pass\n"
                             "def idle(turns):\n"
                             "    for n in turns: n = n\n"
                             "def quiet_calls(turns):\n"
                             "    for n in turns: n = step(n)\n"
                             "def calls(turns, step=step):\n"
                             "    for n in turns: n = step(n)\n"
                             "def resumptions(turns):\n"
                             "    for n in steps(turns): n = n\n"
                             "def natives(turns, word='word'):\n"
                             "    for n in turns:\n"
                             "        n = word.isdigit(); n = isinstance(word, str)\n"
                             "        n = str(word); n = len(word)\n"
                             "def ignored(turns, Plain=Plain):\n"
                             "    for n in turns: n = Plain()\n";

static const char *const entry_loops[NBP_ENTRY_KINDS] = {
    [NBP_ENTRY_CALL] = "calls",
    [NBP_ENTRY_RESUMPTION] = "resumptions",
    [NBP_ENTRY_NATIVE] = "natives",
};

typedef struct {
    PyObject *tree, *names, *turns;
} loops;

/* A loop's ticks per turn: without probes, with timed ones, and with hot ones. */
typedef struct {
    double plain, timed, hot;
    double in_callee; /* between a timed entry and its exit */
} speeds;

static struct {
    speeds lines, raises, traced_raises, idle, ignored, quiet_calls, entry[NBP_ENTRY_KINDS];
    double reference_task, clock;
    double callback; /* with one reading of the clock */
    /* The latest gaps, each over the time that the same loops took just before. The least gap and
     * the least time may be from moments of different speeds, which would spoil their ratio. */
    double gaps[KEPT_BURSTS], empty_gaps[KEPT_BURSTS];
    size_t bursts;
} best;

static void keep_least(double *least, double ticks) {
    *least = *least > 0 && *least < ticks ? *least : ticks;
}

/* Leaves out what the probes measure of themselves. Does nothing once an exception is set. */
static void run_rounds(const loops *all, const char *name, int rounds, double *least) {
    const nbp_thread *thread = nbp_this_thread;
    for (int round = 0; round < rounds && !PyErr_Occurred(); round++) {
        PyObject *loop = PyDict_GetItemString(all->names, name);
        int64_t start = nbp_ticks() - thread->probe_ticks;
        PyObject *result = PyObject_CallOneArg(loop, all->turns);
        if (result) {
            keep_least(least, (double)(nbp_ticks() - thread->probe_ticks - start) / TURNS);
            Py_DECREF(result);
        }
    }
}

static void run(const loops *all, const char *name, double *least) {
    run_rounds(all, name, ROUNDS, least);
}

/* Over about as long as a loop takes, so that a brief quick moment counts for no more here. */
static void run_reference_task(void) {
    enum {
        READINGS = 64
    };
    int64_t ticks = 0;
    for (int reading = 0; reading < READINGS; reading++) {
        ticks += nbp_reference_task_ticks();
    }
    keep_least(&best.reference_task, (double)ticks / READINGS);
}

static void run_clock(void) {
    int64_t start = nbp_ticks(), end = start;
    for (int turn = 0; turn < TURNS; turn++) {
        end = nbp_ticks();
    }
    keep_least(&best.clock, (double)(end - start) / TURNS);
}

static int64_t whole(double ticks) {
    return ticks > 0 ? (int64_t)(ticks + 0.5) : 0;
}

static bool always(void *Py_UNUSED(context)) {
    return true;
}

/* With no allowance, every probe soon becomes hot. */
static const nbp_budget make_all_hot = {.start_sampling = always};

static PyObject *code_of(const loops *all, const char *name) {
    return PyFunction_GetCode(PyDict_GetItemString(all->names, name));
}

static bool add_traced_loops(nbp_traced_code *traced, const loops *all) {
    PyObject *rows = PyList_New(0);
    bool ok = rows;
    for (int line = 0; ok && line < SOURCE_LINES; line++) {
        PyObject *row = PyLong_FromLong(line); /* a small one, which cannot fail */
        ok = (nbp_sources_add_row(&traced->sources, "", 0, line, "") || PyErr_NoMemory()) &&
             PyList_Append(rows, row) == 0;
        Py_DECREF(row);
    }
    ok = ok && nbp_traced_code_add_text(traced, all->tree, rows, 0) &&
         nbp_traced_code_add(traced, code_of(all, "lines"), 0, true) &&
         nbp_traced_code_add(traced, code_of(all, "traced_raises"), 0, true);
    Py_XDECREF(rows);
    return ok;
}

static void run_plain(const loops *all) {
    run(all, "lines", &best.lines.plain);
    run(all, "raises", &best.raises.plain);
    run(all, "quiet_calls", &best.quiet_calls.plain);
    run(all, "idle", &best.idle.plain);
    run(all, "ignored", &best.ignored.plain);
    for (int kind = 0; kind < NBP_ENTRY_KINDS; kind++) {
        run(all, entry_loops[kind], &best.entry[kind].plain);
    }
}

static nbp_line_costs line_costs(void) {
    enum {
        LINES_PER_TURN = 4,
        PROBES_PER_TURN = NBP_HAS_MONITORING ? 1 : LINES_PER_TURN
    };
    double probe = (best.lines.hot - best.lines.plain) / PROBES_PER_TURN;
    return (nbp_line_costs){
        .probe_ticks = whole(probe),
        .timed_ticks = whole((best.lines.timed - best.lines.plain) / LINES_PER_TURN - probe),
        .raise_ticks = whole(best.raises.hot - best.raises.plain),
        .traced_raise_ticks = whole(best.traced_raises.hot - best.raises.plain)};
}

static void run_under_lines(const loops *all) {
    nbp_traced_code traced = {.kind = NBP_PROBED_PLAN};
    nbp_arena arena = {0};
    nbp_sources_use_arena(&traced.sources, &arena);
    nbp_chains chains = {0};
    nbp_line_tracer tracer = {.chains = &chains};
    if (!PyErr_Occurred() && add_traced_loops(&traced, all) &&
        (nbp_chains_init(&chains, &traced.sources) || PyErr_NoMemory()) &&
        nbp_traced_code_add_probes(&traced)) {
        nbp_traced_code_start(&tracer, nbp_ticks());
        run(all, "lines", &best.lines.timed);
        tracer.budget = make_all_hot;
        run(all, "lines", &best.lines.hot);
        run(all, "raises", &best.raises.hot);
        tracer.costs.probe_ticks = line_costs().probe_ticks; /* so that they are left out */
        run(all, "traced_raises", &best.traced_raises.hot);
        nbp_traced_code_stop(&tracer, nbp_ticks());
        nbp_traced_code_remove_probes(&traced);
    }
    nbp_chains_free(&chains);
    nbp_traced_code_free(&traced);
    nbp_arena_free(&arena);
}

/* The newest path is the callee of the loop that ran last. */
static void time_callee(const nbp_call_tree *tree, double *least) {
    uint32_t path = (uint32_t)tree->paths.count - 1;
    int64_t entries = tree->paths.items[path].entries;
    if (entries) {
        keep_least(least, (double)tree->ticks.items[nbp_stratum_of(path, false)] / (double)entries);
    }
}

/* The loops that have empty gaps. */
static const nbp_entry_kind gap_kinds[] = {NBP_ENTRY_CALL, NBP_ENTRY_NATIVE};

static nbp_event_reading run_burst(const loops *all, nbp_callees *callees, nbp_entry_kind kind) {
    /* It ends within the loop, and the pause after it outlasts the loop. */
    callees->meter = (nbp_event_meter){.pause_events = INT32_MAX, .warming_rounds = 3};
    if (!PyErr_Occurred()) {
        Py_XDECREF(
            PyObject_CallOneArg(PyDict_GetItemString(all->names, entry_loops[kind]), all->turns));
    }
    callees->meter.untimed_left = INT32_MAX;
    return nbp_event_meter_read(&callees->meter, &callees->tracer.tree);
}

static void time_events(const loops *all, nbp_callees *callees) {
    const size_t count = NBP_COUNT(gap_kinds);
    double gap = 0, empty_gap = 0, callback = 0, hot = 0;
    for (size_t at = 0; at < count; at++) {
        double turn = 0;
        run_rounds(all, entry_loops[gap_kinds[at]], 2, &turn);
        nbp_event_reading reading = run_burst(all, callees, gap_kinds[at]);
        hot += turn;
        gap += (reading.gap_ticks - best.clock) / (double)count;
        empty_gap += (reading.empty_gap_ticks - best.clock) / (double)count;
        callback += reading.callback_ticks / (double)count;
        if (!PyErr_Occurred()) {
            keep_least(&best.entry[gap_kinds[at]].hot, turn);
        }
    }
    if (!PyErr_Occurred()) {
        keep_least(&best.callback, callback);
        best.gaps[best.bursts % KEPT_BURSTS] = gap / hot;
        best.empty_gaps[best.bursts++ % KEPT_BURSTS] = empty_gap / hot;
    }
}

static int ascending(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

/* At the speed of the quickest runs, where the costs are taken. It is the lower quartile, because a
 * burst is more easily disturbed than the best of several runs. */
static double usual_gap_ticks(const double ratios[KEPT_BURSTS]) {
    double sorted[KEPT_BURSTS], hot = 0;
    size_t count = Py_MIN(best.bursts, (size_t)KEPT_BURSTS);
    memcpy(sorted, ratios, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, ascending);
    for (size_t at = 0; at < NBP_COUNT(gap_kinds); at++) {
        hot += best.entry[gap_kinds[at]].hot;
    }
    return fmax(sorted[count / 4] * hot, 0);
}

static void run_under_calls(const loops *all) {
    nbp_sources no_sources = {0};
    nbp_origins all_own = {0};
    nbp_callees *callees = nbp_origins_add(&all_own, "", NBP_ORIGIN_OWN)
                               ? nbp_callees_new(&no_sources, &all_own, NULL)
                               : NULL;
    if (!PyErr_Occurred() && (callees || PyErr_NoMemory()) && nbp_probes_open_calls()) {
        callees->meter.untimed_left = INT32_MAX;
        nbp_probed_calls = callees;
        for (int kind = 0; kind < NBP_ENTRY_KINDS; kind++) {
            run(all, entry_loops[kind], &best.entry[kind].timed);
            time_callee(&callees->tracer.tree, &best.entry[kind].in_callee);
        }
        callees->tracer.budget = make_all_hot;
        for (int kind = 0; kind < NBP_ENTRY_KINDS; kind++) {
            run(all, entry_loops[kind], &best.entry[kind].hot);
            run_reference_task();
            run_clock();
        }
        run(all, "quiet_calls", &best.quiet_calls.hot);
        run(all, "ignored", &best.ignored.hot);
        for (int round = 0; NBP_HAS_MONITORING && round < ROUNDS; round++) {
            time_events(all, callees);
        }
        nbp_probed_calls = NULL;
        nbp_callees_stop(callees, nbp_ticks());
        nbp_probes_close_calls();
    }
    nbp_callees_destroy(&callees);
    nbp_origins_free(&all_own);
}

static double timing_ticks(void) {
    return (best.entry[NBP_ENTRY_CALL].timed - best.entry[NBP_ENTRY_CALL].hot) / 2;
}

static nbp_call_costs call_costs(void) {
    /* If timing seemed free, no probe would prove hot, and nothing would be measured again. */
    double timed = fmax(timing_ticks(), best.clock);
    double site = best.entry[NBP_ENTRY_CALL].hot - best.entry[NBP_ENTRY_CALL].plain -
                  (best.quiet_calls.hot - best.quiet_calls.plain);
    nbp_call_costs costs = {.timed_ticks = whole(timed),
                            .site_ticks = NBP_HAS_MONITORING ? whole(site) : 0,
                            .ignored_ticks = whole(best.ignored.hot - best.ignored.plain),
                            .reference_task_ticks = whole(best.reference_task)};
    for (int kind = 0; kind < NBP_ENTRY_KINDS; kind++) {
        const speeds *loop = &best.entry[kind];
        int calls = kind == NBP_ENTRY_NATIVE ? NATIVES_PER_TURN : 1;
        int64_t both = whole((loop->hot - loop->plain) / calls -
                             (double)(kind == NBP_ENTRY_CALL ? costs.site_ticks : 0));
        /* Half of the bare call's time is taken to be the callee's. */
        int64_t callee =
            whole(loop->in_callee - timed - (loop->plain - best.idle.plain) / calls / 2);
        costs.entry[kind].callee_ticks = callee < both ? callee : both;
        costs.entry[kind].caller_ticks = both - costs.entry[kind].callee_ticks;
    }
    costs.clock_ticks = best.clock;
    costs.gap_ticks = usual_gap_ticks(best.gaps);
    costs.empty_gap_ticks = usual_gap_ticks(best.empty_gaps);
    costs.callback_ticks = fmax(best.callback - best.clock, 0);
    return costs;
}

static bool define(loops *all) {
    static const char file[] = "<nbprof calibration>";
    PyCompilerFlags tree_only = {PyCF_ONLY_AST, PY_MINOR_VERSION};
    PyObject *code = Py_CompileString(source, file, Py_file_input);
    bool ok = code &&
              (all->tree = Py_CompileStringFlags(source, file, Py_file_input, &tree_only)) &&
              (all->names = Py_BuildValue("{ss}", "__name__", "nbprof")) &&
              (all->turns = PyObject_CallFunction((PyObject *)&PyRange_Type, "i", TURNS));
    if (ok) {
        Py_XDECREF(PyEval_EvalCode(code, all->names, all->names));
    }
    Py_XDECREF(code);
    return !PyErr_Occurred();
}

static bool run_passes(const loops *all) {
    for (int pass = 0; pass < PASSES && !PyErr_Occurred(); pass++) {
        run_plain(all);
        run_under_lines(all);
        run_under_calls(all);
    }
    return !PyErr_Occurred();
}

bool nbp_calibrate(nbp_costs *costs) {
    loops all = {0};
    bool ok = (nbp_thread_get() || PyErr_NoMemory()) && define(&all) && run_passes(&all);
    if (ok && timing_ticks() < best.clock / 2) {
        /* Far less than reading the clock: one loop alone has met a quick moment. */
        memset(&best, 0, sizeof best);
        ok = run_passes(&all);
    }
    Py_XDECREF(all.tree);
    Py_XDECREF(all.names);
    Py_XDECREF(all.turns);
    *costs = (nbp_costs){line_costs(), call_costs()};
    return ok;
}
