/* The stack at which this process was forked. The child notes it in its own memory, where the
 * parent's sampler finds it at the same address. */
#ifndef NBP_TRACER_WORKERS_PYTHON_FORK_POINT_H
#define NBP_TRACER_WORKERS_PYTHON_FORK_POINT_H

#include "tracer/cpython/frames.h"

enum {
    NBP_MOST_INHERITED_FRAMES = 256
};

typedef struct {
    int process_id; /* written last. Another process's id means that it is not noted yet */
    size_t count;
    nbp_frame frames[NBP_MOST_INHERITED_FRAMES]; /* outermost first */
} nbp_fork_point;

extern nbp_fork_point nbp_own_fork_point;

/* In a forked child, before any Python runs. It takes no lock. */
void nbp_fork_point_note(void);

#endif
