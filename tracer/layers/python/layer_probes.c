#include "tracer/layers/python/layer_probes.h"

#include "tracer/layers/python/layer_modules.h"
#include "tracer/layers/python/layer_names.h"

#include "tracer/recording/clock.h"

static PyObject *codes[NBP_LAYER_ROLES];

/* Naming a module can run Python, and so let another thread close the probes meanwhile. */
typedef struct {
    nbp_layer_modules modules;
    PyObject *adapter;
    int users;
} watch;

static watch *current;

static void release(watch *self) {
    if (self && !--self->users) {
        nbp_layer_modules_free(&self->modules);
        Py_DECREF(self->adapter);
        free(self);
    }
}

static bool watch_code(PyObject *role_and_code) {
    unsigned role;
    PyObject *code;
    if (!PyArg_ParseTuple(role_and_code, "IO!", &role, &PyCode_Type, &code)) {
        return false;
    }
    if (role >= NBP_LAYER_ROLES || codes[role]) {
        return true;
    }
    codes[role] = Py_NewRef(code);
    return nbp_probes_watch_entries(code);
}

/* Asks the adapter for the functions that torch has loaded by now. */
static bool watch_codes(watch *self) {
    self->users++;
    PyObject *found = PyObject_CallMethod(self->adapter, "functions", NULL);
    bool ok = found;
    for (Py_ssize_t at = 0; ok && self == current && at < PyList_Size(found); at++) {
        ok = watch_code(PyList_GET_ITEM(found, at));
    }
    Py_XDECREF(found);
    release(self);
    return ok;
}

bool nbp_layer_probes_open(PyObject *adapter) {
    if (!(current = malloc(sizeof *current))) {
        return PyErr_NoMemory();
    }
    *current = (watch){.adapter = Py_NewRef(adapter), .users = 1};
    return (current->modules.disable_modes = PyObject_GetAttrString(adapter, "disable_modes")) &&
           nbp_probes_open_layers() && watch_codes(current);
}

void nbp_layer_probes_close(void) {
    watch *closed = current;
    current = NULL;
    for (int role = 0; role < NBP_LAYER_ROLES; role++) {
        if (codes[role]) {
            nbp_probes_unwatch_entries(codes[role]);
        }
        Py_CLEAR(codes[role]);
    }
    nbp_probes_close_layers();
    release(closed);
}

/* A new reference, or NULL. */
static PyObject *variable(PyObject *name) {
    PyFrameObject *frame = PyEval_GetFrame();
    PyObject *value = frame ? PyFrame_GetVar(frame, name) : NULL;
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

static void enter(PyObject *code) {
    if (current && (code == codes[NBP_CALLS_MODULE] || code == codes[NBP_CALLS_COMPILED])) {
        enter_layer(code, code == codes[NBP_CALLS_MODULE]);
    } else if (code == codes[NBP_COMPILES]) {
        nbp_layers_enter_compiler(code);
    }
}

static void leave(PyObject *code) {
    if (code == codes[NBP_CALLS_MODULE] || code == codes[NBP_CALLS_COMPILED] ||
        code == codes[NBP_COMPILES]) {
        nbp_layers_leave(code);
    } else if (current && code == codes[NBP_LOADS_COMPILER] && !codes[NBP_CALLS_COMPILED]) {
        watch_codes(current);
        nbp_drop_error();
    }
}

const nbp_entry_listener nbp_layer_listener = {enter, leave};
