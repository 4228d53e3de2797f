/* The signal handler, and the slots that it fills for another thread to unwind.
 *
 * The handler only copies. It takes no lock, allocates nothing and follows no pointer of the
 * program's: it reads through process_vm_readv, which fails where a plain read would crash.
 *
 * There is one set of captures in a process. One thread at a time; no GIL. */
#ifndef NBP_TRACER_NATIVE_CAPTURES_H
#define NBP_TRACER_NATIVE_CAPTURES_H

#include "base/error.h"
#include "tracer/linux/peek.h"
#include "tracer/native/stack_copy.h"
#include "tracer/recording/stack.h"

#include <stdatomic.h>

enum {
    NBP_MOST_TIMED_THREADS = 4096,
    NBP_MOST_CAPTURED_FRAMES = 1024,
};

/* What the handler knows of a thread. Its timer's signal carries the index. */
typedef struct {
    _Atomic long id; /* 0 for a free one */
    _Atomic int64_t sampled_cpu_ns;
    _Atomic(const void *) python_state; /* NULL if it has none; may be stale */
} nbp_timed_thread;

typedef struct {
    /* The thread's processor time since its last capture. So a signal that found no free slot
     * loses no time. */
    int64_t cpu_ns;

    /* The Python stack that the time belongs to: the thread's own or, if it has none, the cell's.
     */
    bool is_library_thread, is_cells_stack, is_torn;
    uint32_t call_path; /* as the probes know it */
    size_t frame_count;
    nbp_frame frames[NBP_MOST_CAPTURED_FRAMES];
    nbp_peek peek; /* here, since the handler may be on a small stack */

    nbp_stack_copy stack;
} nbp_capture;

/* Fills the Python stack and `stack.boundary`. It runs in the handler, under the same rules. */
typedef void nbp_python_copier(const void *context, const nbp_timed_thread *thread,
                               nbp_capture *capture);

typedef struct nbp_captures nbp_captures;

/* Fails, with a reason for the user, on a system where a signal could interrupt a system call. */
nbp_captures *nbp_captures_new(nbp_python_copier *copy_python, const void *context,
                               nbp_error *error);

/* Delete the timers first. Returns once no handler runs. */
void nbp_captures_destroy(nbp_captures **captures);

/* In a forked child: the handler does nothing from now on. */
void nbp_captures_after_fork(void);

/* NBP_MOST_TIMED_THREADS of them. */
nbp_timed_thread *nbp_captures_threads(nbp_captures *captures);

/* Installs the handler for a signal that the program does not use, and returns that; or 0. */
int nbp_captures_claim_signal(nbp_captures *captures);

/* The first claim then takes SIGURG from the kernel, until the end: see base/reminder.h. */
void nbp_captures_allow_borrowing(nbp_captures *captures);

/* False once the program has put a handler of its own in place of ours. */
bool nbp_captures_have_signal(const nbp_captures *captures);

/* Calls `take` for each slot that is full now, and frees it. So a list of libraries that `take`
 * reads is newer than all of them. */
void nbp_captures_drain(nbp_captures *captures, void (*take)(void *context, nbp_capture *capture),
                        void *context);

#endif
