/* A finished profile, as plain data: all that any renderer or exporter needs.
 *
 * One thread at a time; no GIL. Every string is UTF-8, may be NULL where its comment says so, and
 * belongs to the profile (see nbp_profile_keep). docs/numbers.md defines each figure. */
#ifndef NBP_TRACER_PROFILE_ROWS_H
#define NBP_TRACER_PROFILE_ROWS_H

#include "base/array.h"
#include "base/map.h"
#include "base/names.h"
#include "tracer/profile/figure_table.h"

/* A figure that was not measured, or an index that points at no row. Python sees None. */
#define NBP_NONE INT64_C(-1)

/* A row's total time over the ranks of a merged profile; elsewhere NBP_NONE. */
typedef struct {
    int64_t min_ns, mean_ns, max_ns;
} nbp_spread;

/* The rows of one file stand together and in order, the current cell first. A file that was added
 * for one function has only that function's lines. */
typedef struct {
    const char *file, *source;
    int64_t line, hits;
    int64_t cell; /* the n of In[n]; NBP_NONE for a file */
    nbp_figures figures;
    nbp_spread ranks;
} nbp_line_row;

typedef struct {
    const char *name;
    const char *file; /* NULL for a native function, whose line is NBP_NONE */
    int64_t line, calls;
    int64_t cell;   /* that defined it */
    int64_t is_own; /* 1 for the user's code: cells, and files outside the installed packages */
    nbp_figures figures;
    nbp_spread ranks;
} nbp_function_row;

/* One call path, summed over threads. A parent stands before its children. */
typedef struct {
    int64_t parent;   /* index in `call_paths`; NBP_NONE for a root */
    int64_t function; /* index in `functions` */
    int64_t line_row; /* index in `lines` of the calling line, where both views were recorded */
    int64_t pid;      /* the worker process that ran it; NBP_NONE for the profiled process */
    int64_t rank;     /* in a merged profile, whose worker that is: pids repeat between hosts */
    int64_t calls;
    NBP_FIGURES(NBP_PATH_FIELD)
} nbp_call_path_row;

/* One step of a stack of own code, as the sampler saw it. A parent stands before its children. The
 * stack of another thread, a task or a worker hangs below the frame that the cell was in. */
typedef struct {
    int64_t parent; /* index in `frames`; NBP_NONE for a root */
    const char *file, *source, *function;
    int64_t line, cell;
    /* The bytes of `source` that the running expression spans, such as `x in seen`. NBP_NONE where
     * that is unknown, and for the end of an expression that goes on in a later line. */
    int64_t column, end_column;
    /* The Python function of a library that it had called. NULL for own or native code. */
    const char *callee, *callee_file;
    const char *loop;  /* "for" or "while": the innermost loop of its function that it is in */
    int64_t in_worker; /* 1 if a worker process ran it, and otherwise NBP_NONE */
} nbp_frame_row;

/* The elapsed time that had one cause, in one frame. Each moment of the run is in one row, whatever
 * the number of threads, so the rows add up to about `wall_ns` less `overhead_ns`, plus
 * `output_ns`. */
typedef struct {
    int64_t frame; /* the innermost one; NBP_NONE where no own code was under way */
    /* "output", "compile", "import", "gc", "workers", "loop_blocked", "gil", "await", "blocked",
     * "display" or "cpu". A wait for a device is "blocked" or "cpu" here: the lines' wait_ns tells
     * it apart. Outputs are timed, so they have no samples: the result on a frame of its own, and
     * figures on none. Those that a line shows itself are "display", and are sampled. */
    const char *cause;
    int64_t ns, samples;
    /* Of "workers" alone. `activity` is NULL while they ran their tasks, or else "start", "pickle",
     * or "straggler" while one ran on after the others. */
    const char *activity;
    const char *task; /* of one outside own code: the function that it was in, or its program */
    int64_t workers, worker_ns; /* how many there were, and their time at work meanwhile */
} nbp_moment_row;

/* A descendant process that began or ran during the profile, or a worker of a cluster. */
typedef struct {
    int64_t pid;
    const char *command;
    const char *host; /* NULL outside a cluster */
    int64_t rank;     /* in a merged profile, whose worker it is */
    int64_t cpu_ns, peak_resident_bytes;
    int64_t busy_ns; /* the wall time in which it was at work */
} nbp_worker_row;

/* The host's blocks whose innermost line of own code is this one. A "rise" is a time that they came
 * to clearly more than ever before. */
typedef struct {
    const char *file, *source;
    int64_t line, cell;
    int64_t at_peak_bytes, retained_bytes, allocated_bytes;
    int64_t allocated_at_high_bytes; /* what it had allocated by its last rise */
    int64_t rises;
    int64_t turns; /* the rises before which another line had allocated, as in a loop's passes */
} nbp_memory_line_row;

/* One of the equal periods into which the run is cut. A merged profile has none. */
typedef struct {
    int64_t start_ns;
    int64_t high_bytes;     /* the most that the profile's blocks came to */
    int64_t resident_bytes; /* the highest reading, if there was one */
    int64_t line;           /* index in `memory_lines` of the one that raised `high_bytes` most */
} nbp_memory_period_row;

/* What one of the lines with most memory held at a period's high. They stand in order of period. */
typedef struct {
    int64_t period, line; /* indices in `memory_periods` and `memory_lines` */
    int64_t held_bytes;
} nbp_memory_holder_row;

typedef struct {
    const char *name, *kind, *device; /* kind is "kernel", "copy" or "fill" */
    const char *file;                 /* NULL, with line NBP_NONE, where no traced line ran */
    int64_t line, count, device_ns;
} nbp_device_op_row;

typedef struct {
    const char *name, *back_end;
    int64_t busy_ns; /* time in which any of our work ran on it: overlaps count once */
} nbp_device_row;

/* Calls that an accelerator routed. All times are host wall time. */
typedef struct {
    const char *name;
    int64_t accelerated_calls, accelerated_ns, fallback_calls, fallback_ns;
    const char *reasons; /* why it fell back, one reason a line */
} nbp_dispatch_row;

typedef struct {
    int64_t line_row; /* index in `lines` */
    int64_t accelerated_ns, fallback_ns;
} nbp_line_dispatch_row;

/* The processor time that one native function used under one line, which is the innermost of own
 * code. The function is the innermost too. */
typedef struct {
    const char *file;
    int64_t line;
    const char *name, *library; /* both NULL for the interpreter */
    int64_t cpu_ns;             /* on the line's own thread */
    int64_t threads_ns;         /* on threads that a library started */
} nbp_native_line_row;

typedef struct {
    int64_t step, start_ns, wall_ns;
} nbp_step_row;

/* One torch module. A parent stands before its children. */
typedef struct {
    int64_t parent; /* index in `layers`; NBP_NONE for a root */
    const char *name, *path;
    int64_t calls, host_ns, device_ns, backward_host_ns, backward_device_ns;
    nbp_spread ranks;
} nbp_layer_row;

typedef struct {
    int64_t layer; /* index in `layers` */
    const char *name, *stack;
    const char *kernels; /* the names of its device kernels, one a line */
    int64_t calls, host_ns, device_ns;
} nbp_layer_op_row;

/* One span of the timeline. Times count from the profile's start, on the host's clock. */
typedef struct {
    const char *name;
    const char *kind;  /* "call", "layer", "kernel", "copy" or "fill" */
    const char *track; /* the thread, or the device and its queue */
    int64_t pid;       /* the worker process that has the track; NBP_NONE for the profiled one */
    int64_t start_ns, duration_ns;
    const char *launch_track; /* device work: the launching thread. Otherwise NULL */
    int64_t launch_ns;        /* device work: when it was launched. Otherwise NBP_NONE */
} nbp_event_row;

typedef enum {
    NBP_VIEW_LINES = 1,
    NBP_VIEW_FUNCTIONS = 2,
    NBP_VIEW_LAYERS = 4,
} nbp_view;

typedef struct nbp_profile nbp_profile;
struct nbp_profile {
    int64_t views; /* the nbp_view bits that were recorded */
    int64_t start_unix_ns, wall_ns, overhead_ns, rank;
    int64_t samples;        /* how many samples the estimated times rest on */
    int64_t device_tail_ns; /* the wait for the device after the end; not part of wall_ns */
    int64_t output_ns;      /* showing the result and drawing figures; not part of wall_ns either */
    int64_t peak_bytes, retained_bytes, freed_bytes; /* these six need --memory */
    int64_t resident_start_bytes, resident_peak_bytes, resident_end_bytes;
    NBP_ARRAY(const char *) notes;
    NBP_ARRAY(nbp_line_row) lines;
    NBP_ARRAY(nbp_line_row) inner_lines; /* sampled lines of own code that are not in `lines` */
    NBP_ARRAY(nbp_frame_row) frames;
    NBP_ARRAY(nbp_moment_row) moments;
    NBP_ARRAY(nbp_worker_row) workers;
    NBP_ARRAY(nbp_memory_line_row) memory_lines;
    NBP_ARRAY(nbp_memory_period_row) memory_periods;
    NBP_ARRAY(nbp_memory_holder_row) memory_holders;
    NBP_ARRAY(nbp_function_row) functions;
    NBP_ARRAY(nbp_call_path_row) call_paths;
    NBP_ARRAY(nbp_device_op_row) device_ops;
    NBP_ARRAY(nbp_device_row) devices;
    NBP_ARRAY(nbp_dispatch_row) dispatches;
    NBP_ARRAY(nbp_line_dispatch_row) line_dispatches;
    NBP_ARRAY(nbp_native_line_row) native_lines;
    NBP_ARRAY(nbp_step_row) steps;
    NBP_ARRAY(nbp_layer_row) layers;
    NBP_ARRAY(nbp_layer_op_row) layer_ops;
    NBP_ARRAY(nbp_event_row) events;
    NBP_ARRAY(nbp_profile *) per_rank; /* owned; only a merged profile has any */
    nbp_names names;
    nbp_map noted;   /* the addresses of `notes` */
    bool incomplete; /* memory ran out in one of profile.h's functions that add to it */
};

#endif
