/* Connects the interpreter's events to the two tracers. monitoring.c does it from Python 3.12 on,
 * and trace_hooks.c on 3.11.
 *
 * Needs the GIL. What returns false has set an exception. The views start and stop apart, and each
 * has one tracer at a time. */
#ifndef NBP_TRACER_CPYTHON_PROBES_H
#define NBP_TRACER_CPYTHON_PROBES_H

#include "tracer/calls/python/callees.h"

#include "tracer/lines/line_tracer.h"

#define NBP_PROBED_PLAN (NBP_HAS_MONITORING ? NBP_PLAN_INSTRUCTIONS : NBP_PLAN_LINE_EVENTS)

/* Probes do nothing while their tracer is NULL. So it is set last and cleared first, with no
 * chance in between for another thread to run. */
extern nbp_line_tracer *nbp_probed_lines;
extern nbp_callees *nbp_probed_calls;

bool nbp_probes_open_lines(void);
bool nbp_probes_watch(PyObject *code, const nbp_plan *plan);
void nbp_probes_unwatch(PyObject *code, const nbp_plan *plan);
void nbp_probes_close_lines(void);

bool nbp_probes_open_calls(void);
void nbp_probes_close_calls(void);

/* For nbp_line_tracer's `own_stack`. */
nbp_stack nbp_probes_own_stack(nbp_thread *thread);

/* An exception was raised in the current frame, or reached it from a callee. Returns its unit. */
nbp_unit *nbp_probes_raised(nbp_line_tracer *tracer, PyObject *exception_type);

#endif
