#include "magics/report/findings/advice.h"

#include "magics/report/findings/signs.h"
#include "magics/report/writers/writer.h"

#define OF(cause) (1U << NBP_FOUND_##cause)
#define PANDAS "*/pandas/*"

/* A rule holds where all that it names does. tests/bench/advice.py shows that each one helps. */
typedef struct {
    unsigned causes;
    bool is_for_callers; /* any frame of the stack may match, and not only the innermost */
    /* Patterns for the call as the user wrote it, and for the file of the function that it reached.
     */
    const char *call, *library;
    nbp_sign *sign;
    const char *advice;
} rule;

static const char gather_parts[] = "Each pass copies all that was gathered so far. Append the "
                                   "parts to a list, and join them once after the loop.";

static const char plot_less[] =
    "A figure takes longer the more points it has. Plot a sample, or bin them, as " NBP_CODE(
        "hexbin") " does.";

/* The most telling first. */
static const rule rules[] = {
    {OF(CPU),
     .call = "?(*.)@(append|_append|concat|concatenate|cat|[hvd]stack|column_stack|insert)",
     .sign = nbp_grows_by_call, .advice = gather_parts},
    {OF(CPU), .call = "", .sign = nbp_grows_by_operator, .advice = gather_parts},
    {OF(CPU), .call = "", .sign = nbp_searches_sequence,
     .advice = "If that " NBP_CODE("in") " tests a list, it searches from the start each time. "
                                         "Keep the items in a set, which finds one at once."},
    {OF(CPU), .call = "*.strftime", .library = PANDAS, .sign = nbp_formats_column,
     .advice =
         NBP_CODE("strftime") " formats each row on its own. Work with dates, as from " NBP_CODE(
             ".dt.floor(\"D\")") ", and format only the distinct ones or the final result."},
    {OF(CPU), .call = "@(?(*.)to_datetime|*.apply|*.map)", .library = PANDAS,
     .sign = nbp_parses_each_value,
     .advice = "The values are parsed one call at a time. Call " NBP_CODE(
         "pd.to_datetime") " once, on the whole column."},
    {OF(CPU), .call = "?(*.)to_datetime", .library = PANDAS, .sign = nbp_parses_without_format,
     .advice = "Where pandas cannot infer the dates' format, it parses each value on its own. "
               "Pass " NBP_CODE("format=") "."},
    {OF(CPU), .call = "*.@(apply|agg|aggregate|transform|filter)", .library = PANDAS,
     .is_for_callers = true, .sign = nbp_calls_back_by_group,
     .advice = "pandas calls your function once for each group. Where you can, use its own "
               "methods, such as " NBP_CODE(".sum()") " or " NBP_CODE(
                   ".transform(\"mean\")") ", which do all the groups at once."},
    {OF(CPU), .call = "*.@(apply|map)", .library = PANDAS, .is_for_callers = true,
     .sign = nbp_calls_back_by_row,
     .advice = "pandas calls your function once for each row. Where you can, use operations on "
               "whole columns."},
    {OF(CPU), .library = PANDAS, .sign = nbp_iterates_rows,
     .advice = NBP_CODE("iterrows") " builds a Series for each row. Use operations on whole "
                                    "columns, or " NBP_CODE("itertuples()") "."},
    {OF(CPU), .library = PANDAS, .sign = nbp_indexes_each_value,
     .advice =
         "Indexing is slow for one value at a time. Read or assign the whole column at once."},
    {OF(CPU) | OF(BLOCKED), .library = "*/torch/*", .is_for_callers = true,
     .sign = nbp_loader_loads,
     .advice = "The loop stands still while its " NBP_CODE(
         "DataLoader") " loads each batch. Set " NBP_CODE("num_workers") ", so that other "
                                                                         "processes load ahead."},
    {OF(WORKERS), .library = "*/torch/*", .is_for_callers = true, .sign = nbp_workers_start,
     .advice = "A " NBP_CODE("DataLoader") " starts new workers for each epoch. Set " NBP_CODE(
         "persistent_workers=True") "."},
    {OF(WORKERS), .library = "*/@(joblib|sklearn)/*", .is_for_callers = true,
     .sign = nbp_workers_start,
     .advice = "joblib keeps its workers for the next call. Profile again to see the rest."},
    {OF(WORKERS), .sign = nbp_workers_start,
     .advice = "Starting the workers takes longer than their work. Start fewer, and use them "
               "again: keep one pool, or give one command many files."},
    {OF(WORKERS), .sign = nbp_workers_pickle,
     .advice =
         "Sending tasks and results takes longer than the work. Send less, such as an index "
         "or a file's name, and return less. Send many small tasks in batches, as with " NBP_CODE(
             "chunksize") "."},
    {OF(BLOCKED) | OF(WORKERS), .library = "*/torch/*", .is_for_callers = true,
     .sign = nbp_loader_waits,
     .advice = "The " NBP_CODE("DataLoader") " cannot keep up with the loop. Raise " NBP_CODE(
         "num_workers") " if cores are free, or make each item cheaper to load."},
    {OF(BLOCKED), .library = "*/distributed/*", .sign = nbp_has_no_workers,
     .advice = "The work is on a dask cluster. Pass its client to " NBP_CODE(
         "--cluster") " to see what the workers do."},
    {OF(WORKERS), .sign = nbp_worker_straggles,
     .advice = "The other workers wait for the last one. Split the work into smaller tasks, as "
               "with " NBP_CODE("chunksize=1") ", and start the longest first."},
    {OF(CPU) | OF(UNKNOWN), .sign = nbp_is_quick_and_frequent,
     .advice = "The line is quick, but runs very often. Try one array operation in place of the "
               "loop, or a cache."},
    {OF(GC), .call = "?(gc.)collect",
     .advice = "Each " NBP_CODE("gc.collect()") " visits every live object. Call it less often, or "
                                                "not at all: only cycles need it."},
    {OF(GC), .advice = "New objects keep setting off the collector. Call " NBP_CODE(
                 "gc.disable()") " while you build them, and " NBP_CODE("gc.enable()") " after."},
    {OF(IMPORT),
     .advice = "A module is imported only once in a process. Profile again to see the rest."},
    {OF(COMPILE),
     .advice = "Compiled code is reused if you keep the function, and call it with the same types "
               "and shapes. Profile such a call to see its real speed."},
    {OF(BLOCKED), .library = "*/@(requests|urllib|urllib3|httpx|http|botocore)/*",
     .sign = nbp_waits_in_turn,
     .advice = "The requests wait one after another. If they are independent, overlap them with "
               "a " NBP_CODE("ThreadPoolExecutor") "."},
    {OF(GIL), .sign = nbp_runs_in_threads,
     .advice = "Only one thread runs Python code at a time. Use processes, as with "
               "joblib, or a library call that releases the GIL."},
    {OF(AWAIT), .call = "*", .sign = nbp_awaits_in_turn,
     .advice = "The loop awaits one call after another. If they are independent, overlap them "
               "with " NBP_CODE("asyncio.gather") "."},
    {OF(LOOP_BLOCKED), .call = "?(time.)sleep",
     .advice = "No other task runs during " NBP_CODE("time.sleep") ". Use " NBP_CODE(
         "await asyncio.sleep") "."},
    {OF(LOOP_BLOCKED), .sign = nbp_mostly_blocked,
     .advice = "No other task runs while this call waits. Use an async form of it, or " NBP_CODE(
         "await asyncio.to_thread") "."},
    {OF(DEVICE) | OF(LAUNCHES), .sign = nbp_syncs_each_pass,
     .advice = "Each pass waits for a result from the device, as " NBP_CODE(
         ".item()") " does, and leaves it idle. Keep the results on the device, and read them once "
                    "after the loop."},
    {OF(DEVICE), .sign = nbp_device_mostly_copies,
     .advice = "The device mostly copies. Move the data there once, and keep it there."},
    {OF(DEVICE), .sign = nbp_device_is_busy,
     .advice = "The device was busy nearly all the time, so faster Python will not help. Give it "
               "less work, starting with its costliest operation."},
    {OF(LAUNCHES), .advice = "Starting each piece of work costs more than doing it. Launch fewer, "
                             "larger ones: use bigger batches, or fuse the operations."},
    {OF(FALLBACK), .advice = "Change the call so that the accelerator supports it. The table of "
                             "routed calls gives the reasons."},
    {OF(OUTPUT), .sign = nbp_has_line,
     .advice = "Show less of the result, or end the line with " NBP_CODE(";") " to show none."},
    {OF(OUTPUT), .advice = plot_less},
    {OF(DISPLAY), .library = "*/matplotlib/*", .advice = plot_less},
    {OF(DISPLAY), .advice = "Show less, or show it less often."},
};

static bool holds_in(const rule *known, const nbp_evidence *evidence, const nbp_frame_row *frame,
                     const nbp_expression *expression) {
    return (!known->call || (frame && nbp_matches(known->call, expression->call))) &&
           (!known->library || (frame && nbp_matches(known->library, frame->callee_file))) &&
           (!known->sign || known->sign(evidence, frame, expression));
}

static bool holds(const rule *known, const nbp_evidence *evidence) {
    enum {
        MOST_FRAMES = 16
    };
    if (!known->is_for_callers) {
        return holds_in(known, evidence, evidence->frame, &evidence->expression);
    }
    const nbp_frame_row *frame = evidence->frame;
    for (int depth = 0; frame && depth < MOST_FRAMES; depth++) {
        nbp_expression expression = nbp_expression_of(frame);
        if (holds_in(known, evidence, frame, &expression)) {
            return true;
        }
        frame = nbp_frame_at(evidence->profile, frame->parent);
    }
    return false;
}

const char *nbp_advice_for(const nbp_evidence *evidence) {
    enum {
        WORTH_ADVICE_NS = 10000000
    };
    if (evidence->ns < nbp_larger(evidence->costs->run_ns / 10, WORTH_ADVICE_NS)) {
        return NULL;
    }
    for (const rule *known = rules; known < rules + NBP_COUNT(rules); known++) {
        if (known->causes & 1U << evidence->cause && holds(known, evidence)) {
            return known->advice;
        }
    }
    return NULL;
}
