#include "magics/report/format/columns.h"

#define COLUMN(id, title, unit, worth, help)                                                       \
    [NBP_COLUMN_##id] = {title, NBP_UNIT_##unit, worth, help}

#define UNIT_OF(in, rule)                                                                          \
    (NBP_IN_##in == NBP_IN_BYTES           ? NBP_UNIT_BYTES                                        \
     : NBP_IN_##in == NBP_IN_COUNT         ? NBP_UNIT_COUNT                                        \
     : NBP_FIELD_##rule == NBP_FIELD_ERROR ? NBP_UNIT_ERROR                                        \
                                           : NBP_UNIT_TIME)
#define FIGURE_COLUMN(id, name, unit, rule, scope, lines, functions, paths, column, diff, weight,  \
                      title, worth, help)                                                          \
    NBP_IF_##column([NBP_COLUMN_##id] = {title, UNIT_OF(unit, rule), worth, help}, )

const nbp_column nbp_report_columns[NBP_COLUMN_COUNT] = {
    COLUMN(LINE, "Line", INDEX, 9, ""),
    COLUMN(STEP, "Step", INDEX, 9, ""),
    COLUMN(RANK, "Rank", INDEX, 9, ""),
    COLUMN(PID, "Process", INDEX, 5, ""),
    COLUMN(BUSY, "Busy", TIME, 6, "The wall time in which it was at work"),
    COLUMN(PROCESS_TIME, "CPU", TIME, 8, "Its CPU time during the profile"),
    COLUMN(PEAK_RESIDENT, "Peak memory", BYTES, 7, "Resident, with the pages that it shares"),
    COLUMN(HITS, "Hits", COUNT, 6, "How often the statement ran"),
    COLUMN(CALLS, "Calls", COUNT, 6, ""),
    COLUMN(RUNS, "Count", COUNT, 6, ""),
    COLUMN(PER_HIT, "Per hit", TIME, 0, ""),
    COLUMN(EACH, "Each", TIME, 0, "The mean time of one"),
    COLUMN(TIME, "Time", TIME, 8, "Wall time on the host"),
    COLUMN(IDLE, "Idle", TIME, 8, "The part of the row's time in which a device had no work"),
    COLUMN(HOST, "Host", TIME, 8, "Forward, on the host"),
    COLUMN(BACKWARD, "Backward", TIME, 6, "Backward, on the host"),
    COLUMN(LAYER_DEVICE, "Device", TIME, 8, "Forward, by the device's own clock"),
    COLUMN(BACKWARD_DEVICE, "Device back", TIME, 6, "Backward, by the device's own clock"),
    COLUMN(SHARE, "Share", SHARE, 7, ""),
    COLUMN(BAR, "", HOST_BAR, 2, ""),
    COLUMN(WHY, "Why", WORDS, 3, "What most of the time went to, and the cores in use meanwhile"),
    COLUMN(DEVICE_BAR, "", DEVICE_BAR, 1, ""),
    COLUMN(PYTHON_CPU, "Python", TIME, 7, "CPU time in the interpreter"),
    COLUMN(NATIVE_CPU, "Native", TIME, 8, "CPU time in native code, on the line's own thread"),
    COLUMN(THREADS_CPU, "Threads", TIME, 8, "CPU time of the threads that libraries started"),
    COLUMN(GPU_CALLS, "GPU calls", COUNT, 6, ""),
    COLUMN(GPU_TIME, "GPU wall", TIME, 8, "Host wall time of the calls sent to the GPU"),
    COLUMN(CPU_CALLS, "CPU calls", COUNT, 6, ""),
    COLUMN(CPU_TIME, "CPU wall", TIME, 8, "Host wall time of the calls that fell back"),
    COLUMN(ON_GPU, "On GPU", FRACTION, 5, "The GPU's share of the routed host wall time"),
    COLUMN(MIN, "Min", TIME, 4, "The least total time on one rank"),
    COLUMN(MEAN, "Mean", TIME, 4, "The mean total time over the ranks"),
    COLUMN(MAX, "Max", TIME, 5, "The greatest total time on one rank"),
    COLUMN(RESIDENT_CHANGE, "Memory", SIGNED_BYTES, 6, "The change in resident memory"),
    COLUMN(BEFORE, "Before", TIME, 7, ""),
    COLUMN(AFTER, "After", TIME, 7, ""),
    COLUMN(DIFFERENCE, "Difference", DIFFERENCE, 8, "Empty where it is within noise"),
    COLUMN(CHANGE, "Change", CHANGE, 6, "Empty where the difference is within noise"),
    COLUMN(DEVICE_BEFORE, "Device before", TIME, 5, ""),
    COLUMN(DEVICE_AFTER, "Device after", TIME, 5, ""),
    COLUMN(DEVICE_CHANGE, "Device change", CHANGE, 6, "Empty where the difference is within noise"),
    COLUMN(FIGURE_BEFORE, "Before", OF_SHEET, 7, ""),
    COLUMN(FIGURE_AFTER, "After", OF_SHEET, 7, ""),
    COLUMN(FIGURE_CHANGE, "Change", GROWTH, 8, ""),
    NBP_FIGURES(FIGURE_COLUMN)};

#define CASE(id, name, unit, rule, scope, lines, functions, paths, column, ...)                    \
    NBP_IF_##column(case NBP_FIGURE_##id : return NBP_COLUMN_##id;)

nbp_column_id nbp_column_of(nbp_figure_id figure) {
    switch (figure) {
        NBP_FIGURES(CASE)
    default:
        return NBP_COLUMN_COUNT;
    }
}
