#include "tracer/cpython/probes.h"

nbp_line_tracer *nbp_probed_lines;
nbp_callees *nbp_probed_calls;
const nbp_entry_listener *nbp_probed_layers;

nbp_stack nbp_probes_own_stack(nbp_thread *thread) {
    thread->python_state = PyThreadState_GetUnchecked();
    nbp_greenlets_follow(&thread->line_greenlet);
    return nbp_frames_of(thread->python_state);
}

nbp_unit *nbp_probes_raised(nbp_line_tracer *tracer, PyObject *exception_type) {
    nbp_frame frame = nbp_frames_top();
    nbp_plan *plan = nbp_sources_plan(tracer->chains->sources, frame.code);
    nbp_unit *unit = nbp_plan_unit(plan, frame.unit);
    if (unit && !((unit->traits & NBP_ITERATES) &&
                  PyErr_GivenExceptionMatches(exception_type, PyExc_StopIteration))) {
        plan->stops[frame.unit]++;
    }
    return unit;
}
