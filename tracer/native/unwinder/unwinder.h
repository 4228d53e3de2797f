/* Turns a copy of a stack into the names of its functions. This folder is libunwinder.so, and this
 * header is all that the tracer sees of it.
 *
 * One thread at a time; no GIL. Only `create` calls the dynamic loader. It reads the process's
 * memory only through an nbp_peek, so libraries may come and go at any moment. */
#ifndef NBP_TRACER_NATIVE_UNWINDER_UNWINDER_H
#define NBP_TRACER_NATIVE_UNWINDER_UNWINDER_H

#include "tracer/native/stack_copy.h"

#include <stdbool.h>

enum {
    NBP_MOST_NATIVE_FRAMES = 512
};

/* The strings are UTF-8 and live as long as the unwinder. Equal ones share an address. */
typedef struct {
    const char *name;    /* "[libm.so.6]" for code without a symbol */
    const char *library; /* a path, or a word in angle brackets for generated code; may be NULL */
} nbp_native_function;

/* Without the frames of the interpreter, of nbprof, and of what only starts or schedules threads.
 */
typedef struct {
    nbp_native_function frames[NBP_MOST_NATIVE_FRAMES]; /* innermost first */
    size_t count;
    bool is_cut;      /* it has further callers, which could not be found */
    bool is_in_probe; /* the time is nbprof's own */
} nbp_native_stack;

typedef struct nbp_unwinder nbp_unwinder;

typedef struct {
    /* Takes an address in the code of each. NULL when memory runs out. */
    nbp_unwinder *(*create)(uintptr_t interpreter, uintptr_t profiler);
    void (*destroy)(nbp_unwinder **unwinder);

    /* Call it when time has passed: libraries may have been loaded or unloaded. */
    void (*begin_batch)(nbp_unwinder *unwinder);
    void (*unwind)(nbp_unwinder *unwinder, const nbp_stack_copy *copy, nbp_native_stack *stack);
} nbp_unwinder_functions;

/* The library's one symbol. */
extern __attribute__((visibility("default"))) const nbp_unwinder_functions nbp_unwinder_api;

#endif
