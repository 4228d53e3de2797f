/* The code objects that a recording traces: their plans, and the probes on them.
 *
 * Needs the GIL. What returns false has set an exception. */
#ifndef NBP_TRACER_LINES_PYTHON_TRACED_CODE_H
#define NBP_TRACER_LINES_PYTHON_TRACED_CODE_H

#include "tracer/cpython/entries.h"

#include "tracer/lines/line_tracer.h"

/* Zeroed but for `kind`, it is empty. */
typedef struct {
    nbp_plan_kind kind;
    nbp_sources sources;
    NBP_ARRAY(nbp_statements) texts;
    NBP_ARRAY(PyObject *) codes; /* kept alive, so that no address is used twice */
    bool is_probed;
    nbp_entries entries; /* it owns the objects in this */
} nbp_traced_code;

/* Adds the text whose syntax tree is `module`. None gives a text with no statements, whose lines
 * get time and no hits. `rows` lists the row of each line from `first_line` on, or -1. The text's
 * number is the count of those before it. */
bool nbp_traced_code_add_text(nbp_traced_code *traced, PyObject *module, PyObject *rows,
                              int first_line);

/* Adds `code` and all code inside it, as compiled from that text. Known code stays as it is. */
bool nbp_traced_code_add(nbp_traced_code *traced, PyObject *code, size_t text, bool is_top_level);

/* The probes do nothing until nbp_traced_code_start. Code that is added later gets its own at once.
 */
bool nbp_traced_code_add_probes(nbp_traced_code *traced);
void nbp_traced_code_remove_probes(nbp_traced_code *traced);

/* Whether any probe in `code` has fired. */
bool nbp_traced_code_has_run(const nbp_traced_code *traced, PyObject *code);

/* Between these two, the probes feed `tracer`. Neither runs any Python. */
void nbp_traced_code_start(nbp_line_tracer *tracer, int64_t now_ticks);
void nbp_traced_code_stop(nbp_line_tracer *tracer, int64_t now_ticks);

/* nbp_line_tracer_under_way, for the frames of every thread. */
void nbp_traced_code_note_running_frames(nbp_line_tracer *tracer, int change);

void nbp_traced_code_free(nbp_traced_code *traced);

#endif
