#include "tracer/cpython/pairs.h"

#if NBP_HAS_MONITORING && PY_VERSION_HEX < 0x030D0000

#include <opcode.h>

#include "base/array.h"

static const struct {
    uint8_t first, second, joined;
} pairs[] = {
    {LOAD_CONST, LOAD_FAST, LOAD_CONST__LOAD_FAST},
    {LOAD_FAST, LOAD_CONST, LOAD_FAST__LOAD_CONST},
    {LOAD_FAST, LOAD_FAST, LOAD_FAST__LOAD_FAST},
    {STORE_FAST, LOAD_FAST, STORE_FAST__LOAD_FAST},
    {STORE_FAST, STORE_FAST, STORE_FAST__STORE_FAST},
};

void nbp_pairs_rejoin(PyCodeObject *code) {
    /* The live code's caches can hold any bytes, so only the compiled code tells what is an opcode.
     */
    PyObject *bytes = PyCode_GetCode(code);
    if (!bytes) {
        return;
    }
    const uint8_t *compiled = (const uint8_t *)PyBytes_AS_STRING(bytes);
    uint8_t *live = (uint8_t *)code->co_code_adaptive;
    for (Py_ssize_t at = 0; at + 2 < PyBytes_GET_SIZE(bytes); at += 2) {
        if (live[at] != compiled[at] || live[at + 2] != compiled[at + 2]) {
            continue;
        }
        for (size_t each = 0; each < NBP_COUNT(pairs); each++) {
            if (compiled[at] == pairs[each].first && compiled[at + 2] == pairs[each].second) {
                live[at] = pairs[each].joined;
            }
        }
    }
    Py_DECREF(bytes);
}

#else

void nbp_pairs_rejoin(PyCodeObject *Py_UNUSED(code)) {
}

#endif
