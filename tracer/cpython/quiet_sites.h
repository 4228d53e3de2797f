/* Call sites that need not be reported, because they cannot call a native function.
 *
 * Python reports a call to a Python function twice: at the site, and as it starts. The first report
 * is of no use, and costs the site its specialised instruction. It can be turned off where the
 * callee is a global name, for as long as that name keeps its value. A dict watcher sees to that.
 *
 * Python 3.12 and later. Needs the GIL, and never raises. */
#ifndef NBP_TRACER_CPYTHON_QUIET_SITES_H
#define NBP_TRACER_CPYTHON_QUIET_SITES_H

#include "tracer/cpython/compat.h"

enum {
    NBP_QUIET_CODE_BITS = 9,
    NBP_QUIET_CODES = 1 << NBP_QUIET_CODE_BITS
};

/* A code object with quiet sites, and the globals that they were proved under. */
typedef struct {
    PyObject *code, *globals; /* neither is held */
} nbp_quiet_code;

extern __attribute__((visibility("hidden"))) nbp_quiet_code nbp_quiet_codes[NBP_QUIET_CODES];

/* `wake` makes Python report every site of those codes again. */
void nbp_quiet_sites_open(void (*wake)(void));
void nbp_quiet_sites_close(void);

/* The current frame calls `callable`, which is not native, at `unit` of `code`. Returns whether
 * that site may go quiet. */
bool nbp_quiet_sites_admit(PyObject *code, size_t unit, PyObject *callable);

static inline nbp_quiet_code *nbp_quiet_code_slot(const PyObject *code) {
    uint64_t mixed = (uintptr_t)code * UINT64_C(0x9e3779b97f4a7c15);
    return &nbp_quiet_codes[mixed >> (64 - NBP_QUIET_CODE_BITS)];
}

/* The code in slot `at`, if it is still alive. Otherwise NULL, and the slot is free. */
PyObject *nbp_quiet_code_in(size_t at);

/* Whoever starts or resumes a frame of such code calls the next function. */
static inline bool nbp_has_quiet_sites(const PyObject *code) {
    return nbp_quiet_code_slot(code)->code == code;
}

/* One code object can run under several sets of globals, where its names mean other things. */
void nbp_quiet_sites_check_globals(PyObject *code);

#endif
