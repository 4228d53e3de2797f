/* The one table of the figures that lines, functions and call paths have.
 *
 * The rows' fields, the tallies, the saved file, merging, the report's columns, sorting, the diff
 * and the exports all follow from it. docs/architecture.md says how to add a figure, and
 * docs/numbers.md defines each. Constant data: any thread, no GIL. */
#ifndef NBP_TRACER_PROFILE_FIGURE_TABLE_H
#define NBP_TRACER_PROFILE_FIGURE_TABLE_H

#include <stdint.h>

/* id, name  NBP_FIGURE_<id> in C, and the name of its field in C, in Python and in files.
 * unit      NS, BYTES or COUNT.
 * rule      How two values become one, over sites and over ranks alike: SUM, MAXIMUM, or ERROR
 *           for a standard error, which adds in quadrature.
 * scope     SELF covers the row alone, and TOTAL also all that it called. PART is a part of
 *           self_ns, and is cut to that. SAMPLED is given in the sampler's time, and is scaled by
 *           self_ns over sampled_ns. A row that took time and had no sample lacks it.
 * lines, functions, paths
 *           Which rows have it.
 * column    Whether reports have a column for it. columns.h says where that stands.
 * diff      Whether a diff compares it, beside the host time and device time that every row has.
 * weight    Whether stacks are exported with it as their weight. That needs a SUM that is no TOTAL.
 * title, worth, help
 *           Of its column. A narrow terminal drops the column of least worth first. */
/* clang-format off */
#define NBP_FIGURES(X)                                                                             \
    /* id          name            unit   rule     scope  lines fns  paths column diff weight */   \
    X(AWAIT,       await_ns,       NS,    SUM,     SELF,  yes,  no,  no,   yes,   no,  no,         \
      "Await", 5, "Suspended in await; not part of the row's time")                                \
    X(SELF,        self_ns,        NS,    SUM,     SELF,  yes,  yes, yes,  yes,   no,  yes,        \
      "Self", 8, "Without the time on other rows")                                                 \
    X(TOTAL,       total_ns,       NS,    SUM,     TOTAL, yes,  yes, yes,  yes,   no,  no,         \
      "Total", 5, "With what it called")                                                           \
    X(DEVICE,      device_ns,      NS,    SUM,     TOTAL, yes,  yes, yes,  yes,   no,  no,         \
      "Device", 8, "Work launched here, by the device's own clock")                                \
    X(SELF_DEVICE, self_device_ns, NS,    SUM,     SELF,  yes,  yes, no,   no,    no,  no,         \
      "", 0, "")                                                                                   \
    X(WAIT,        wait_ns,        NS,    SUM,     PART,  yes,  yes, no,   yes,   no,  no,         \
      "Wait", 4, "The part of the row's time spent blocked on the device")                         \
    X(ERROR,       error_ns,       NS,    ERROR,   SELF,  yes,  yes, no,   yes,   no,  no,         \
      "Error", 3, "The standard error of a sampled time")                                          \
    X(CPU,         cpu_ns,         NS,    SUM,     SAMPLED, yes, yes, no,  no,    yes, no,         \
      "", 0, "")                                                                                  \
    X(GC,          gc_ns,          NS,    SUM,     SAMPLED, yes, yes, no,  no,    yes, no,         \
      "", 0, "")                                                                                  \
    X(GIL,         gil_ns,         NS,    SUM,     SAMPLED, yes, yes, no,  no,    yes, no,         \
      "", 0, "")                                                                                  \
    X(BLOCKED,     blocked_ns,     NS,    SUM,     SAMPLED, yes, yes, no,  no,    yes, no,         \
      "", 0, "")                                                                                  \
    X(PROCESS_CPU, process_cpu_ns, NS,    SUM,     SAMPLED, yes, yes, no,  no,    yes, no,         \
      "", 0, "")                                                                                  \
    X(DEVICE_IDLE, device_idle_ns, NS,    SUM,     SAMPLED, yes, yes, no,  no,    yes, no,         \
      "", 0, "")                                                                                   \
    X(WORKER,      worker_ns,      NS,    SUM,     SELF,  yes,  yes, no,   yes,   yes, yes,        \
      "Workers", 7, "Wall time in worker processes, summed over them")                             \
    X(PEAK,        peak_bytes,     BYTES, MAXIMUM, TOTAL, yes,  yes, no,   yes,   yes, no,         \
      "Peak", 8, "The most memory that it held at one time, with what it called")                  \
    X(RETAINED,    retained_bytes, BYTES, SUM,     TOTAL, yes,  yes, no,   yes,   yes, no,         \
      "Retained", 7, "Its memory that was still in use at the end")                                \
    X(ALLOCATED,   allocated_bytes, BYTES, SUM,    TOTAL, yes,  yes, no,   yes,   no,  no,         \
      "Allocated", 2, "All the memory that it asked for, freed or not")                            \
    X(AT_PEAK,     at_peak_bytes,  BYTES, SUM,     SELF,  yes,  yes, yes,  no,    no,  yes,        \
      "", 0, "")                                                                                   \
    X(DEVICE_PEAK, device_peak_bytes, BYTES, MAXIMUM, TOTAL, yes, yes, no, yes,   yes, no,         \
      "Device peak", 6, "The most device memory that it held at one time")                         \
    X(DEVICE_RETAINED, device_retained_bytes, BYTES, SUM, TOTAL, yes, yes, no, yes, no, no,        \
      "Device retained", 3, "Its device memory that was still in use at the end")                  \
    X(NATIVE,      native_ns,      NS,    SUM,     SAMPLED, yes, no,  no,  no,    no,  no,         \
      "", 0, "")                                                                                   \
    X(SAMPLED,     sampled_ns,     NS,    SUM,     SELF,    no,  no , no,  no,    no,  no,         \
      "", 0, "")

/* The keys of -s, each with a figure that has a column. NONE stands for the hits or calls. */
#define NBP_SORT_KEYS(X)                                                                           \
    X(SELF,   "self",   SELF)                                                                      \
    X(TOTAL,  "total",  TOTAL)                                                                     \
    X(CALLS,  "calls",  NONE)                                                                      \
    X(DEVICE, "device", DEVICE)                                                                    \
    X(MEMORY, "memory", PEAK)
/* clang-format on */

/* For code that expands the table: NBP_IF_##column(...) keeps its arguments where that is yes. */
#define NBP_IF_yes(...) __VA_ARGS__
#define NBP_IF_no(...)

#define NBP_FIGURE_ID(id, ...) NBP_FIGURE_##id,
typedef enum {
    NBP_FIGURES(NBP_FIGURE_ID) NBP_FIGURE_COUNT,
    NBP_FIGURE_NONE = NBP_FIGURE_COUNT,
} nbp_figure_id;

/* A row's figures, by name or by id: `figures.self_ns` is `figures.of[NBP_FIGURE_SELF]`. */
#define NBP_FIGURE_FIELD(id, name, ...) int64_t name;
typedef union {
    int64_t of[NBP_FIGURE_COUNT];
    struct {
        NBP_FIGURES(NBP_FIGURE_FIELD)
    };
} nbp_figures;

/* Call paths are many, so they have fields for their own figures only. */
#define NBP_PATH_FIELD(id, name, unit, rule, scope, lines, functions, paths, ...)                  \
    NBP_IF_##paths(int64_t name;)

#endif
