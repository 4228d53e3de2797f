#define Py_BUILD_CORE_MODULE 1 /* for the tables of specialised opcodes and of their caches */
#include "tracer/cpython/fingerprint.h"

#include "base/map.h"

/* Python does not export those tables, but its headers define them on request. */
#if NBP_SINCE(13)
#define NEED_OPCODE_METADATA
#include <internal/pycore_opcode_metadata.h>
#else
#define NEED_OPCODE_TABLES
#include <internal/pycore_opcode.h>
#endif
#include <opcode.h>

/* Only so much of a code object counts. */
enum {
    MOST_UNITS = 1 << 14,
    MOST_NAMES = 128,
};

typedef struct {
    nbp_peek *peek;
    nbp_utf8_buffer *scratch;
    uint64_t hash;
} hasher;

/* Whether the original opcode is kept outside the bytecode. */
static bool is_replacement(int opcode) {
#if NBP_SINCE(13)
    return opcode >= MIN_INSTRUMENTED_OPCODE || opcode == ENTER_EXECUTOR;
#elif NBP_SINCE(12)
    return opcode >= MIN_INSTRUMENTED_OPCODE;
#else
    (void)opcode;
    return false;
#endif
}

/* To specialise an instruction changes its opcode and the caches after it, but not its argument. */
static bool add_instructions(hasher *self, const char *units, size_t count) {
    for (size_t at = 0; at < Py_MIN(count, MOST_UNITS); at++) {
        uint8_t unit[2];
        if (!nbp_peek_read(self->peek, units + at * sizeof unit, unit, sizeof unit) ||
            is_replacement(unit[0])) {
            return false;
        }
        uint8_t opcode = _PyOpcode_Deopt[unit[0]];
        self->hash = nbp_map_mix(self->hash, nbp_map_pair(opcode, unit[1]));
        at += _PyOpcode_Caches[opcode];
    }
    return true;
}

static bool add_names(hasher *self, const PyObject *tuple) {
    PyVarObject header;
    const PyObject *names[MOST_NAMES];
    if (!nbp_peek_read(self->peek, tuple, &header, sizeof header) ||
        header.ob_base.ob_type != nbp_peek_static(self->peek, &PyTuple_Type)) {
        return false;
    }
    size_t count = Py_MIN((size_t)header.ob_size, MOST_NAMES);
    bool ok = nbp_peek_read(self->peek, (const char *)tuple + offsetof(PyTupleObject, ob_item),
                            (void *)names, count * sizeof(void *));
    for (size_t at = 0; ok && at < count; at++) {
        ok = nbp_string_peek(self->peek, names[at], self->scratch);
        for (const char *letter = self->scratch->text; ok && *letter; letter++) {
            self->hash = nbp_map_mix(self->hash, (unsigned char)*letter);
        }
        self->hash = nbp_map_mix(self->hash, 0);
    }
    return ok;
}

static uint64_t hash_of(hasher self, const PyCodeObject *code, const char *units) {
    bool ok = add_instructions(&self, units, (size_t)code->ob_base.ob_size) &&
              add_names(&self, code->co_names) && add_names(&self, code->co_localsplusnames);
    return ok ? self.hash | 1 : 0;
}

uint64_t nbp_fingerprint_of(PyCodeObject *code) {
    PyObject *bytes = PyCode_GetCode(code);
    if (!bytes) {
        PyErr_Clear();
        return 0;
    }
    nbp_utf8_buffer scratch;
    uint64_t hash = hash_of((hasher){.scratch = &scratch}, code, PyBytes_AS_STRING(bytes));
    Py_DECREF(bytes);
    return hash;
}

/* A freed object has 0 or its allocator's pointer in place of its reference count. Without the GIL,
 * code lives on until a collection. */
static bool read_if_alive(const nbp_peek *peek, const void *address, PyCodeObject *copy) {
    bool ok = nbp_peek_read_alone(peek, address, copy, offsetof(PyCodeObject, co_weakreflist)) &&
              copy->ob_base.ob_base.ob_type == nbp_peek_static(peek, &PyCode_Type);
#ifndef Py_GIL_DISABLED
    ok = ok && Py_REFCNT(copy) > 0 && Py_REFCNT(copy) < 1 << 20;
#endif
    return ok;
}

uint64_t nbp_fingerprint_peek(nbp_peek *peek, const void *address, nbp_utf8_buffer *scratch) {
    PyCodeObject before, after;
    if (!read_if_alive(peek, address, &before)) {
        return 0;
    }
    uint64_t hash = hash_of((hasher){peek, scratch, 0}, &before,
                            (const char *)address + offsetof(PyCodeObject, co_code_adaptive));
    return read_if_alive(peek, address, &after) && after.co_names == before.co_names ? hash : 0;
}
