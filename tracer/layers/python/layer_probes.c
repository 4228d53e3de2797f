#include "tracer/layers/python/layer_probes.h"

#include "tracer/layers/python/layer_modules.h"
#include "tracer/layers/python/layer_names.h"

#include "tracer/recording/clock.h"

static PyObject *codes[NBP_LAYER_ROLES];

/* Naming a module can run Python, and so let another thread close the probes meanwhile. */
typedef struct {
    nbp_layer_modules modules;
    PyObject *on_compiler;
    int users;
} watch;

static watch *current;

static void release(watch *self) {
    if (self && !--self->users) {
        nbp_layer_modules_free(&self->modules);
        Py_DECREF(self->on_compiler);
        free(self);
    }
}

bool nbp_layer_probes_open(PyObject *disable_modes, PyObject *on_compiler) {
    if ((current = malloc(sizeof *current))) {
        *current = (watch){{.disable_modes = Py_NewRef(disable_modes)}, Py_NewRef(on_compiler), 1};
    }
    return current;
}

void nbp_layer_probes_watch(nbp_layer_role role, PyObject *code) {
    Py_XSETREF(codes[role], Py_NewRef(code));
}

void nbp_layer_probes_close(void) {
    watch *closed = current;
    current = NULL;
    for (int role = 0; role < NBP_LAYER_ROLES; role++) {
        Py_CLEAR(codes[role]);
    }
    release(closed);
}

/* A new reference, or NULL. */
static PyObject *variable(PyObject *name) {
    PyFrameObject *frame = PyEval_GetFrame();
#if NBP_HAS_MONITORING
    PyObject *value = frame ? PyFrame_GetVar(frame, name) : NULL;
#else
    PyObject *variables = frame ? PyFrame_GetLocals(frame) : NULL;
    PyObject *value = variables ? PyObject_GetItem(variables, name) : NULL;
    Py_XDECREF(variables);
#endif
    nbp_drop_error();
    return value;
}

static void enter_layer(PyObject *code, bool is_module) {
    int64_t since_ticks = nbp_ticks();
    watch *self = current;
    self->users++;
    nbp_layers_position position = nbp_layers_where();
    PyObject *callee =
        position.is_sealed ? NULL : variable(is_module ? NBP_WORD("self") : NBP_WORD("fn"));
    uint32_t layer =
        callee ? nbp_layer_modules_find(&self->modules, callee, is_module, position) : NBP_OUTSIDE;
    if (self == current) {
        nbp_layers_enter(code, layer, since_ticks);
    }
    Py_XDECREF(callee);
    release(self);
}

void nbp_layer_probes_enter(PyObject *code) {
    if (current && (code == codes[NBP_CALLS_MODULE] || code == codes[NBP_CALLS_COMPILED])) {
        enter_layer(code, code == codes[NBP_CALLS_MODULE]);
    } else if (code == codes[NBP_COMPILES]) {
        nbp_layers_enter_compiler(code);
    }
}

void nbp_layer_probes_leave(PyObject *code) {
    if (code == codes[NBP_CALLS_MODULE] || code == codes[NBP_CALLS_COMPILED] ||
        code == codes[NBP_COMPILES]) {
        nbp_layers_leave(code);
    } else if (current && code == codes[NBP_LOADS_COMPILER] && !codes[NBP_CALLS_COMPILED]) {
        PyObject *on_compiler = Py_NewRef(current->on_compiler);
        Py_XDECREF(PyObject_CallNoArgs(on_compiler));
        Py_DECREF(on_compiler);
        nbp_drop_error();
    }
}
