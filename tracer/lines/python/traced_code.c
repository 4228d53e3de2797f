#include "tracer/lines/python/traced_code.h"

#include "tracer/cpython/bytecode.h"
#include "tracer/cpython/probes.h"
#include "tracer/lines/python/syntax.h"

static bool read_rows(nbp_traced_code *traced, PyObject *rows, nbp_statements *text) {
    for (Py_ssize_t line = 0; line < PyList_GET_SIZE(rows); line++) {
        long row = PyLong_AsLong(PyList_GET_ITEM(rows, line));
        uint32_t *slot = PyErr_Occurred() ? NULL : nbp_array_push(&text->rows);
        if (!slot) {
            return !PyErr_Occurred() && PyErr_NoMemory();
        }
        bool is_row = row >= 0 && (size_t)row < traced->sources.rows.count;
        *slot = is_row ? (uint32_t)row : NBP_NOWHERE;
    }
    return true;
}

bool nbp_traced_code_add_text(nbp_traced_code *traced, PyObject *module, PyObject *rows,
                              int first_line) {
    nbp_statements *text = nbp_array_push(&traced->texts);
    if (!text) {
        return PyErr_NoMemory();
    }
    text->first_line = first_line;
    return read_rows(traced, rows, text) &&
           (module == Py_None || traced->kind == NBP_PLAN_ROWS || nbp_syntax_read(module, text));
}

static const char *file_of(const nbp_plan *plan, const nbp_sources *sources) {
    for (uint32_t unit = 0; unit < plan->unit_count; unit++) {
        if (plan->units[unit].row != NBP_NOWHERE) {
            return sources->rows.items[plan->units[unit].row].file;
        }
    }
    return NULL;
}

static bool add_one(nbp_traced_code *traced, PyObject *code, size_t text, bool is_top_level) {
    nbp_flow flow = {0};
    if (!nbp_bytecode_decode((PyCodeObject *)code, &flow)) {
        nbp_flow_free(&flow);
        return false;
    }
    nbp_plan *plan = nbp_plan_new(&flow, &traced->texts.items[text], traced->kind);
    PyObject **kept = plan ? nbp_array_push(&traced->codes) : NULL;
    if (!kept) {
        nbp_plan_destroy(&plan);
        return PyErr_NoMemory();
    }
    plan->is_top_level = is_top_level;
    plan->file = file_of(plan, &traced->sources);
    if (!nbp_sources_add_plan(&traced->sources, code, plan)) {
        traced->codes.count--;
        return PyErr_NoMemory();
    }
    *kept = Py_NewRef(code);
    return !traced->is_probed || nbp_probes_watch(code, plan);
}

bool nbp_traced_code_add(nbp_traced_code *traced, PyObject *code, size_t text, bool is_top_level) {
    if (nbp_sources_plan(&traced->sources, code)) {
        return true;
    }
    bool ok = add_one(traced, code, text, is_top_level);
    PyObject *constants = ((PyCodeObject *)code)->co_consts;
    for (Py_ssize_t at = 0; ok && at < PyTuple_GET_SIZE(constants); at++) {
        PyObject *constant = PyTuple_GET_ITEM(constants, at);
        ok = !PyCode_Check(constant) || nbp_traced_code_add(traced, constant, text, false);
    }
    return ok;
}

bool nbp_traced_code_add_probes(nbp_traced_code *traced) {
    traced->is_probed = nbp_probes_open_lines();
    for (size_t at = 0; traced->is_probed && at < traced->codes.count; at++) {
        PyObject *code = traced->codes.items[at];
        if (!nbp_probes_watch(code, nbp_sources_plan(&traced->sources, code))) {
            nbp_traced_code_remove_probes(traced);
        }
    }
    return traced->is_probed;
}

void nbp_traced_code_remove_probes(nbp_traced_code *traced) {
    if (!traced->is_probed) {
        return;
    }
    traced->is_probed = false;
    for (size_t at = 0; at < traced->codes.count; at++) {
        PyObject *code = traced->codes.items[at];
        nbp_probes_unwatch(code, nbp_sources_plan(&traced->sources, code));
    }
    nbp_probes_close_lines();
}

bool nbp_traced_code_has_run(const nbp_traced_code *traced, PyObject *code) {
    const nbp_plan *plan = nbp_sources_plan(&traced->sources, code);
    for (uint32_t unit = 0; plan && unit < plan->unit_count; unit++) {
        if (plan->units[unit].count || plan->units[unit].timed_runs) {
            return true;
        }
    }
    return false;
}

void nbp_traced_code_note_running_frames(nbp_line_tracer *tracer, int change) {
    for (PyThreadState *state = nbp_newest_thread_state(PyInterpreterState_Get()); state;
         state = PyThreadState_Next(state)) {
        nbp_stack stack = nbp_frames_of(state);
        nbp_line_tracer_under_way(tracer, &stack, change);
    }
}

void nbp_traced_code_start(nbp_line_tracer *tracer, int64_t now_ticks) {
    tracer->own_stack = nbp_probes_own_stack;
    nbp_line_tracer_start(tracer, now_ticks);
    nbp_traced_code_note_running_frames(tracer, -1);
    nbp_probed_lines = tracer;
}

void nbp_traced_code_stop(nbp_line_tracer *tracer, int64_t now_ticks) {
    nbp_probed_lines = NULL;
    nbp_line_tracer_stop(tracer, now_ticks);
    nbp_traced_code_note_running_frames(tracer, 1);
}

void nbp_traced_code_free(nbp_traced_code *traced) {
    Py_CLEAR(traced->entries.callback);
    Py_CLEAR(traced->entries.names);
    nbp_sources_free(&traced->sources);
    for (size_t at = 0; at < traced->texts.count; at++) {
        nbp_statements_free(&traced->texts.items[at]);
    }
    nbp_array_free(&traced->texts);
    while (traced->codes.count) {
        Py_DECREF(traced->codes.items[--traced->codes.count]);
    }
    nbp_array_free(&traced->codes);
}
