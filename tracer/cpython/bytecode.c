#include "tracer/cpython/bytecode.h"

#include "tracer/cpython/opcodes.h"

#include <opcode.h>

#define SINCE NBP_SINCE

enum {
    FORWARD = 1 << 9,
    BACKWARD = 1 << 10,
    NOT_ON = 1 << 11, /* does not go on to the next instruction */
    RESUME_AFTER_AWAIT = 3,
    /* From Python 3.15, a generator expression takes its iterator as it is made. That part has a
     * RESUME of its own, but Python reports no event in it, and its cost is the caller's. */
    RESUME_BEFORE_GENERATOR = SINCE(15) ? 4 : -1,
};

static const uint16_t opcode_traits[256] = {
    [RESUME] = NBP_ENTERS_FRAME | NBP_UNPROBEABLE,
    [RETURN_VALUE] = NOT_ON | NBP_LEAVES_FRAME,
    [YIELD_VALUE] = NBP_LEAVES_FRAME,
    [RAISE_VARARGS] = NOT_ON,
    [RERAISE] = NOT_ON | NBP_RERAISES,
    [FOR_ITER] = FORWARD | NBP_ITERATES,
    [SEND] = FORWARD | NBP_ITERATES | NBP_LEAVES_UNSEEN,
    [END_ASYNC_FOR] = NBP_UNPROBEABLE,
    [JUMP_FORWARD] = FORWARD | NOT_ON | NBP_TRIVIAL,
    [JUMP_BACKWARD] = BACKWARD | NOT_ON,
    [JUMP_BACKWARD_NO_INTERRUPT] = BACKWARD | NOT_ON,
    [EXTENDED_ARG] = NBP_UNPROBEABLE, /* where it stands alone */
    [NOP] = NBP_TRIVIAL,
    [LOAD_CONST] = NBP_TRIVIAL,
    [LOAD_FAST] = NBP_TRIVIAL,
    [LOAD_DEREF] = NBP_TRIVIAL,
    [PUSH_NULL] = NBP_TRIVIAL,
    [COPY] = NBP_TRIVIAL,
    [SWAP] = NBP_TRIVIAL,
#if SINCE(12)
    [POP_JUMP_IF_FALSE] = FORWARD,
    [POP_JUMP_IF_TRUE] = FORWARD,
    [POP_JUMP_IF_NONE] = FORWARD,
    [POP_JUMP_IF_NOT_NONE] = FORWARD,
    [END_FOR] = NBP_UNPROBEABLE,
    [END_SEND] = NBP_UNPROBEABLE,
    [CLEANUP_THROW] = NBP_UNPROBEABLE,
    [LOAD_FAST_CHECK] = NBP_TRIVIAL,
#else
    [JUMP_IF_FALSE_OR_POP] = FORWARD,
    [JUMP_IF_TRUE_OR_POP] = FORWARD,
    [POP_JUMP_FORWARD_IF_FALSE] = FORWARD,
    [POP_JUMP_FORWARD_IF_TRUE] = FORWARD,
    [POP_JUMP_FORWARD_IF_NONE] = FORWARD,
    [POP_JUMP_FORWARD_IF_NOT_NONE] = FORWARD,
    [POP_JUMP_BACKWARD_IF_FALSE] = BACKWARD,
    [POP_JUMP_BACKWARD_IF_TRUE] = BACKWARD,
    [POP_JUMP_BACKWARD_IF_NONE] = BACKWARD,
    [POP_JUMP_BACKWARD_IF_NOT_NONE] = BACKWARD,
#endif
#ifdef RETURN_CONST
    [RETURN_CONST] = NOT_ON | NBP_LEAVES_FRAME,
#endif
#if SINCE(13)
    [LOAD_FAST_LOAD_FAST] = NBP_TRIVIAL,
#endif
#if SINCE(14)
    [NOT_TAKEN] = NBP_UNPROBEABLE,
    [POP_ITER] = NBP_UNPROBEABLE,
    [LOAD_SMALL_INT] = NBP_TRIVIAL,
    [LOAD_COMMON_CONSTANT] = NBP_TRIVIAL,
    [LOAD_FAST_BORROW] = NBP_TRIVIAL,
    [LOAD_FAST_BORROW_LOAD_FAST_BORROW] = NBP_TRIVIAL,
#endif
};

static bool is_known(int opcode) {
    return opcode_traits[opcode] || nbp_opcode_is_plain(opcode);
}

/* A specialised `list.append(x)` or `text += x` does the next instruction's work, and skips it. */
static bool may_be_skipped(int opcode, int previous) {
#if SINCE(13)
    if (opcode == POP_TOP && previous == END_FOR) {
        return true;
    }
#endif
    return NBP_HAS_MONITORING && ((opcode == POP_TOP && previous == CALL) ||
                                  (opcode == STORE_FAST && previous == BINARY_OP));
}

/* The JIT writes the entry to a compiled loop over its jump's prefix, with any probe that is there.
 * It leaves a jump alone that has a probe itself. So that prefix is an instruction of its own. */
static bool is_prefix_of_loop(const uint8_t *bytes, size_t unit, size_t unit_count) {
    size_t end = unit;
    while (end + 1 < unit_count && bytes[end * 2] == EXTENDED_ARG) {
        end++;
    }
    return SINCE(13) && end > unit && bytes[end * 2] == JUMP_BACKWARD;
}

/* Leaves each jump's target as a code unit. `instruction_at` maps units to instructions. */
static bool read_instructions(nbp_flow *flow, const uint8_t *bytes, uint32_t *instruction_at) {
    int previous = NOP;
    uint32_t argument = 0;
    for (size_t unit = 0; unit < flow->unit_count;) {
        nbp_instruction *instruction = nbp_array_push(&flow->instructions);
        if (!instruction) {
            return false;
        }
        size_t first = unit;
        bool is_prefix = is_prefix_of_loop(bytes, unit, flow->unit_count);
        argument = previous == EXTENDED_ARG ? argument : 0;
        int opcode;
        do {
            opcode = bytes[unit * 2];
            argument = argument << 8 | bytes[unit * 2 + 1];
        } while (++unit < flow->unit_count && opcode == EXTENDED_ARG && !is_prefix);
        while (unit < flow->unit_count && bytes[unit * 2] == CACHE) {
            unit++;
        }
        for (size_t each = first; each < unit; each++) {
            instruction_at[each] = (uint32_t)flow->instructions.count - 1;
        }
        unsigned traits = opcode_traits[opcode];
        if (opcode == RESUME && (int)argument == RESUME_BEFORE_GENERATOR) {
            traits = NBP_UNPROBEABLE;
        }
        flow->has_unknown_opcode |= !is_known(opcode);
        instruction->unit = (uint32_t)first;
        instruction->handler = NBP_NOWHERE;
        instruction->jump = traits & FORWARD    ? (uint32_t)unit + argument
                            : traits & BACKWARD ? (uint32_t)unit - argument
                                                : NBP_NOWHERE;
        instruction->traits = (traits & (UINT8_MAX | NBP_RERAISES)) |
                              (traits & NOT_ON ? 0 : NBP_FALLS_THROUGH) |
                              (may_be_skipped(opcode, previous) ? NBP_UNPROBEABLE : 0);
        if (first && previous == RESUME) {
            instruction->traits |= instruction[-1].traits & NBP_AWAITS;
        }
        if (opcode == RESUME && previous == YIELD_VALUE && (argument & 3) == RESUME_AFTER_AWAIT) {
            instruction[-1].traits |= NBP_AWAITS;
            instruction->traits |= NBP_AWAITS;
        }
        previous = opcode;
    }
    for (size_t at = 0; at < flow->instructions.count; at++) {
        uint32_t *jump = &flow->instructions.items[at].jump;
        *jump = *jump < flow->unit_count ? instruction_at[*jump] : NBP_NOWHERE;
    }
    return true;
}

static uint32_t read_varint(const uint8_t **at, const uint8_t *end) {
    uint32_t value = 0;
    for (bool more = true; more && *at < end; (*at)++) {
        value = value << 6 | (**at & 63);
        more = **at & 64;
    }
    return value;
}

static void read_handlers(nbp_flow *flow, PyObject *table, const uint32_t *instruction_at) {
    const uint8_t *at = (const uint8_t *)PyBytes_AS_STRING(table);
    for (const uint8_t *end = at + PyBytes_GET_SIZE(table); at < end;) {
        uint32_t first = read_varint(&at, end), size = read_varint(&at, end);
        uint32_t target = read_varint(&at, end);
        read_varint(&at, end); /* the stack's depth */
        for (uint32_t unit = first;
             unit - first < size && unit < flow->unit_count && target < flow->unit_count; unit++) {
            flow->instructions.items[instruction_at[unit]].handler = instruction_at[target];
        }
    }
}

static int32_t number_in(PyObject *tuple, Py_ssize_t index, int32_t otherwise) {
    PyObject *item = PyTuple_GET_ITEM(tuple, index);
    return item == Py_None ? otherwise : (int32_t)PyLong_AsLong(item);
}

static bool read_spans(nbp_flow *flow, PyCodeObject *code, const uint32_t *instruction_at) {
    PyObject *positions = PyObject_CallMethod((PyObject *)code, "co_positions", NULL), *position;
    for (uint32_t unit = 0;
         positions && unit < flow->unit_count && (position = PyIter_Next(positions)); unit++) {
        nbp_instruction *instruction = &flow->instructions.items[instruction_at[unit]];
        if (instruction->unit == unit) {
            instruction->span = (nbp_span){number_in(position, 0, 0), number_in(position, 2, -1),
                                           number_in(position, 1, 0), number_in(position, 3, -1)};
        }
        Py_DECREF(position);
    }
    Py_XDECREF(positions);
    return !PyErr_Occurred();
}

/* What runs when a handler itself raises is no statement. Python 3.11 gives it the place of the
 * handler's last one, which may never have run. */
static void unplace_cleanups(nbp_flow *flow, const uint8_t *bytes) {
    static const uint8_t cleanup[] = {COPY, 3, POP_EXCEPT, 0, RERAISE, 1};
    nbp_instruction *all = flow->instructions.items;
    for (size_t at = 0; at + 2 < flow->instructions.count; at++) {
        if (memcmp(bytes + (size_t)all[at].unit * 2, cleanup, sizeof cleanup) == 0) {
            all[at].span = all[at + 1].span = all[at + 2].span = (nbp_span){0};
        }
    }
}

bool nbp_bytecode_decode(PyCodeObject *code, nbp_flow *flow) {
    flow->name = PyUnicode_AsUTF8(code->co_name);
    flow->first_line = code->co_firstlineno;
    flow->may_lack_a_pass = !NBP_SINCE(12);
    PyObject *bytes = flow->name ? PyCode_GetCode(code) : NULL;
    if (!bytes) {
        return false;
    }
    flow->unit_count = (uint32_t)(PyBytes_GET_SIZE(bytes) / 2);
    uint32_t *instruction_at = calloc(flow->unit_count + 1, sizeof *instruction_at);
    bool ok = instruction_at &&
              read_instructions(flow, (const uint8_t *)PyBytes_AS_STRING(bytes), instruction_at);
    if (ok) {
        read_handlers(flow, code->co_exceptiontable, instruction_at);
        ok = read_spans(flow, code, instruction_at);
        unplace_cleanups(flow, (const uint8_t *)PyBytes_AS_STRING(bytes));
    } else {
        PyErr_NoMemory();
    }
    free(instruction_at);
    Py_DECREF(bytes);
    return ok;
}

/* Moves `unit` to the instruction before it, and returns that one's opcode. */
static int step_back(const uint8_t *bytes, size_t *unit, int *argument) {
    do {
        --*unit;
    } while (*unit && bytes[*unit * 2] == CACHE);
    int opcode = bytes[*unit * 2];
    *argument = bytes[*unit * 2 + 1];
    for (int shift = 8; *unit && bytes[*unit * 2 - 2] == EXTENDED_ARG && shift < 24; shift += 8) {
        *argument |= bytes[--*unit * 2 + 1] << shift;
    }
    return opcode;
}

/* Undoes the arguments' effect on the stack. LOAD_GLOBAL's lowest bit says that it pushes both of
 * the slots beneath them, which the compiler only does for a callee in the same block. */
static int global_callee(const uint8_t *bytes, size_t *unit) {
    int argument;
    ++*unit;
    int opcode = step_back(bytes, unit, &argument), depth = argument;
#if SINCE(13)
    depth += opcode == CALL_KW;
    opcode = opcode == CALL_KW ? CALL : opcode;
#endif
    if (opcode != CALL) {
        return -1;
    }
    while (*unit) {
        opcode = step_back(bytes, unit, &argument);
        if (depth <= 0 || !is_known(opcode) ||
            opcode_traits[opcode] & (FORWARD | BACKWARD | NOT_ON | NBP_LEAVES_FRAME)) {
            return depth == 0 && opcode == LOAD_GLOBAL && argument & 1 ? argument >> 1 : -1;
        }
        int effect = PyCompile_OpcodeStackEffect(opcode, argument);
        depth = effect == PY_INVALID_STACK_EFFECT ? -1 : depth - effect;
    }
    return -1;
}

PyObject *nbp_bytecode_global_callee(PyCodeObject *code, size_t *unit) {
    PyObject *bytes = PyCode_GetCode(code);
    int name = bytes ? global_callee((const uint8_t *)PyBytes_AS_STRING(bytes), unit) : -1;
    Py_XDECREF(bytes);
    return name < 0 ? NULL : PyTuple_GetItem(code->co_names, name);
}

int32_t nbp_bytecode_column(PyCodeObject *code) {
    enum {
        MOST_UNITS = 32,
        STAND_INS = 61, /* few, so that generated lambdas make few rows */
    };
    for (int unit = 0; unit < MOST_UNITS && unit < Py_SIZE(code); unit++) {
        int line, column, end_line, end_column;
        PyCode_Addr2Location(code, unit * 2, &line, &column, &end_line, &end_column);
        if (end_column > 0) {
            return column;
        }
    }
    /* Python 3.12 gives `lambda: 1` no column at all, so its constant stands in. */
    Py_ssize_t count = PyTuple_GET_SIZE(code->co_consts);
    PyObject *constant = count ? PyTuple_GET_ITEM(code->co_consts, count - 1) : Py_None;
    bool is_plain = PyLong_CheckExact(constant) || PyBool_Check(constant) ||
                    PyFloat_CheckExact(constant) || PyUnicode_CheckExact(constant);
    return is_plain ? -1 - (int32_t)((size_t)PyObject_Hash(constant) % STAND_INS) : 0;
}
