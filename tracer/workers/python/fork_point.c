#include "tracer/workers/python/fork_point.h"

#include <stdatomic.h>

nbp_fork_point nbp_own_fork_point;

void nbp_fork_point_note(void) {
    PyThreadState *state = Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
    nbp_stack stack = nbp_frames_of(state);
    nbp_frame frame;
    size_t depth = 0;
    while (stack.next(&stack, &frame)) {
        depth++;
    }
    nbp_own_fork_point.count = Py_MIN(depth, NBP_MOST_INHERITED_FRAMES);
    for (stack = nbp_frames_of(state); stack.next(&stack, &frame);) {
        if (--depth < NBP_MOST_INHERITED_FRAMES) {
            nbp_own_fork_point.frames[depth] = frame;
        }
    }
    atomic_thread_fence(memory_order_release);
    nbp_own_fork_point.process_id = getpid();
}
