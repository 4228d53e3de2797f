#include "tracer/python/quiet_sites.h"

#if NBP_HAS_MONITORING

#include "base/map.h"
#include "tracer/clock.h"
#include "tracer/python/bytecode.h"
#include "tracer/python/frames.h"

enum {
    /* Each store to watched globals calls us, so a loop at a cell's top level is better off with
     * its sites reported. */
    FREE_STORES = 64,
    NS_PER_STORE = 2000,
};

nbp_quiet_code nbp_quiet_codes[NBP_QUIET_CODES];

static struct {
    void (*wake)(void);
    int watcher; /* -1 until a site goes quiet */
    int64_t stores, start_ticks;
    nbp_map names;   /* by the hash of each that a quiet site calls */
    nbp_map refused; /* by the address of globals or of an instruction */
} state = {.watcher = -1};

static void wake_all(void) {
    if (!state.names.count) {
        return;
    }
    PyObject *raised = PyErr_GetRaisedException();
    state.wake();
    for (nbp_quiet_code *quiet = nbp_quiet_codes; quiet < nbp_quiet_codes + NBP_QUIET_CODES;
         quiet++) {
        if (quiet->code) {
            PyDict_Unwatch(state.watcher, quiet->globals);
            Py_CLEAR(quiet->code);
        }
    }
    nbp_map_free(&state.names);
    PyErr_SetRaisedException(raised);
}

static void refuse(const void *address) {
    nbp_map_put(&state.refused, (uintptr_t)address, true);
}

static bool stores_are_too_many(void) {
    if (++state.stores < FREE_STORES) {
        return false;
    }
    int64_t now_ticks = nbp_ticks(), ticks = now_ticks - state.start_ticks;
    state.stores = 0;
    state.start_ticks = now_ticks;
    return (double)ticks * nbp_ns_per_tick() < FREE_STORES * NS_PER_STORE;
}

/* Comes before the change. There is no key when the whole dict is cleared or freed. */
static int on_change(PyDict_WatchEvent Py_UNUSED(event), PyObject *globals, PyObject *key,
                     PyObject *Py_UNUSED(value)) {
    if (!key || !PyUnicode_CheckExact(key) ||
        nbp_map_get(&state.names, (uint64_t)PyObject_Hash(key)) || stores_are_too_many()) {
        refuse(globals);
        wake_all();
    }
    return 0;
}

void nbp_quiet_sites_check_globals(PyObject *code) {
    PyObject *globals = nbp_quiet_code_slot(code)->globals;
    if (__builtin_expect(PyEval_GetGlobals() != globals, false)) {
        refuse(globals);
        wake_all();
    }
}

static bool watch(PyObject *globals, PyObject *name) {
    if (state.watcher < 0) {
        state.watcher = PyDict_AddWatcher(on_change);
    }
    return state.watcher >= 0 && nbp_map_put(&state.names, (uint64_t)PyObject_Hash(name), true) &&
           PyDict_Watch(state.watcher, globals) == 0;
}

bool nbp_quiet_sites_admit(PyObject *code, size_t unit, PyObject *callable) {
    const char *instruction = ((PyCodeObject *)code)->co_code_adaptive + unit * 2;
    PyObject *globals = PyEval_GetGlobals();
    if (nbp_map_get(&state.refused, (uintptr_t)instruction) ||
        nbp_map_get(&state.refused, (uintptr_t)globals)) {
        return false;
    }
    nbp_quiet_code *quiet = nbp_quiet_code_slot(code);
    PyObject *name = nbp_bytecode_global_callee((PyCodeObject *)code, unit);
    bool admitted = name && PyDict_CheckExact(globals) &&
                    PyDict_GetItem(globals, name) == callable &&
                    (!quiet->code || quiet->code == code) &&
                    nbp_frames_all_have_globals(code, globals) && watch(globals, name);
    PyErr_Clear();
    if (admitted) {
        *quiet = (nbp_quiet_code){quiet->code ? code : Py_NewRef(code), globals};
    } else {
        refuse(instruction);
    }
    return admitted;
}

void nbp_quiet_sites_open(void (*wake)(void)) {
    state.wake = wake;
}

void nbp_quiet_sites_close(void) {
    wake_all();
    if (state.watcher >= 0) {
        PyDict_ClearWatcher(state.watcher);
        state.watcher = -1;
    }
    nbp_map_free(&state.refused);
}

#endif
