#include "tracer/cpython/quiet_sites.h"

#if NBP_HAS_MONITORING

#include "base/array.h"
#include "base/map.h"
#include "tracer/cpython/bytecode.h"
#include "tracer/cpython/frames.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/thread.h"

enum {
    /* Each store to watched globals calls us, so a loop at a cell's top level is better off with
     * its sites reported. */
    FREE_STORES = 64,
    NS_PER_STORE = 2000,
    LONG_SEARCH_NS = 20000,
    REST_PER_SEARCH = 64,
    MOST_REFUSALS = 1 << 16, /* code that is made and dropped leaves stale ones */
};

nbp_quiet_code nbp_quiet_codes[NBP_QUIET_CODES];

static struct {
    void (*wake)(void);
    int watcher; /* -1 until a site goes quiet */
    int64_t stores, start_ticks;
    NBP_ARRAY(PyObject *) watched;         /* not held: the watcher hears of their end */
    nbp_map names;                         /* by the hash of each that a quiet site calls */
    nbp_map refused;                       /* by the address of globals or of an instruction */
    PyObject *references[NBP_QUIET_CODES]; /* weak ones, to the code in each slot */
    int64_t next_search_ticks; /* of every thread's frames, of which there may be thousands */
} state = {.watcher = -1};

static void free_slot(size_t at) {
    nbp_quiet_codes[at].code = NULL;
    Py_CLEAR(state.references[at]);
}

PyObject *nbp_quiet_code_in(size_t at) {
    PyObject *code = nbp_quiet_codes[at].code;
    if (code && !nbp_refers_to(state.references[at], code)) {
        free_slot(at);
    }
    return nbp_quiet_codes[at].code;
}

static size_t slot_of(const PyObject *code) {
    return (size_t)(nbp_quiet_code_slot(code) - nbp_quiet_codes);
}

static void wake_all(void) {
    if (!state.names.count) {
        return;
    }
    PyObject *raised = PyErr_GetRaisedException();
    state.wake();
    nbp_map_free(&state.names);
    for (size_t at = 0; at < NBP_QUIET_CODES; at++) {
        free_slot(at);
    }
    PyErr_SetRaisedException(raised);
}

/* Python 3.12 undoes what a watcher does about its own dict, so this comes later. */
static int stop_idle_watches(void *Py_UNUSED(unused)) {
    while (!state.names.count && state.watched.count) {
        PyDict_Unwatch(state.watcher, state.watched.items[--state.watched.count]);
    }
    return 0;
}

static size_t index_of(const PyObject *globals) {
    size_t at = 0;
    while (at < state.watched.count && state.watched.items[at] != globals) {
        at++;
    }
    return at;
}

static void refuse(const void *address) {
    if (state.refused.count >= MOST_REFUSALS) {
        nbp_map_free(&state.refused);
    }
    nbp_map_put(&state.refused, (uintptr_t)address, true);
}

static void give_up_on(PyObject *globals) {
    refuse(globals);
    wake_all();
    Py_AddPendingCall(stop_idle_watches, NULL);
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
static int on_change(PyDict_WatchEvent event, PyObject *globals, PyObject *key,
                     PyObject *Py_UNUSED(value)) {
    size_t at = event == PyDict_EVENT_DEALLOCATED ? index_of(globals) : SIZE_MAX;
    if (at < state.watched.count) {
        state.watched.items[at] = state.watched.items[--state.watched.count];
    }
    if (state.names.count &&
        (!key || !PyUnicode_CheckExact(key) ||
         nbp_map_get(&state.names, (uint64_t)PyObject_Hash(key)) || stores_are_too_many())) {
        give_up_on(globals);
    }
    return 0;
}

void nbp_quiet_sites_check_globals(PyObject *code) {
    PyObject *globals = nbp_quiet_code_slot(code)->globals;
    if (__builtin_expect(PyEval_GetGlobals() != globals, false) &&
        nbp_quiet_code_in(slot_of(code))) {
        give_up_on(globals);
    }
}

/* An instance's attributes can change without a word to the watchers of its __dict__. */
static bool can_be_watched(PyObject *globals) {
    return PyDict_CheckExact(globals) && !((PyDictObject *)globals)->ma_values;
}

static bool watch(PyObject *globals, PyObject *name) {
    if (state.watcher < 0 && (state.watcher = PyDict_AddWatcher(on_change)) < 0) {
        return false;
    }
    if (index_of(globals) == state.watched.count) {
        PyObject **slot = nbp_array_push(&state.watched);
        if (!slot) {
            return false;
        }
        *slot = globals;
        PyDict_Watch(state.watcher, globals);
    }
    return nbp_map_put(&state.names, (uint64_t)PyObject_Hash(name), true);
}

static bool can_afford_a_search(void) {
    return nbp_ticks() >= state.next_search_ticks;
}

/* A frame that is still working out the arguments loaded its callee before the watch began. */
static bool any_frame_strays(PyObject *code, PyObject *globals, size_t load_unit, size_t unit) {
    int64_t start_ticks = nbp_ticks();
    bool strays = nbp_frames_any_strays(code, globals, load_unit, unit);
    int64_t ticks = nbp_ticks() - start_ticks;
    bool was_long = (double)ticks * nbp_ns_per_tick() > LONG_SEARCH_NS;
    state.next_search_ticks = was_long ? start_ticks + ticks * REST_PER_SEARCH : 0;
    nbp_thread *thread = nbp_thread_under_gil();
    if (thread) {
        thread->probe_ticks += ticks;
    }
    return strays;
}

static bool claim_slot(PyObject *code, PyObject *globals) {
    size_t at = slot_of(code);
    if (!state.references[at] && !(state.references[at] = nbp_weak_reference(code, NULL))) {
        return false;
    }
    nbp_quiet_codes[at] = (nbp_quiet_code){code, globals};
    return true;
}

bool nbp_quiet_sites_admit(PyObject *code, size_t unit, PyObject *callable) {
    const char *instruction = ((PyCodeObject *)code)->co_code_adaptive + unit * 2;
    PyObject *globals = PyEval_GetGlobals();
    if (nbp_map_get(&state.refused, (uintptr_t)instruction) ||
        nbp_map_get(&state.refused, (uintptr_t)globals) || !can_afford_a_search()) {
        return false;
    }
    stop_idle_watches(NULL);
    const PyObject *occupant = nbp_quiet_code_in(slot_of(code));
    size_t load_unit = unit;
    PyObject *name = nbp_bytecode_global_callee((PyCodeObject *)code, &load_unit);
    bool admitted = name && can_be_watched(globals) && PyDict_GetItem(globals, name) == callable &&
                    (!occupant || occupant == code) &&
                    !any_frame_strays(code, globals, load_unit, unit) && watch(globals, name) &&
                    claim_slot(code, globals);
    PyErr_Clear();
    if (!admitted) {
        refuse(instruction);
    }
    return admitted;
}

void nbp_quiet_sites_open(void (*wake)(void)) {
    state.wake = wake;
    state.next_search_ticks = 0;
}

void nbp_quiet_sites_close(void) {
    wake_all();
    stop_idle_watches(NULL);
    nbp_array_free(&state.watched);
    if (state.watcher >= 0) {
        PyDict_ClearWatcher(state.watcher);
        state.watcher = -1;
    }
    nbp_map_free(&state.refused);
}

#endif
