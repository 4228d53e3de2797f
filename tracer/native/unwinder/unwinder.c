#include "tracer/native/unwinder/unwinder.h"

#include "tracer/native/unwinder/places.h"
#include "tracer/native/unwinder/prologue.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_STEPS = 4096
};

struct nbp_unwinder {
    nbp_places places;
    uintptr_t interpreter, profiler;
};

typedef enum {
    LISTED,
    INTERPRETER,
    PROFILER,
} owner;

static nbp_unwinder *create(uintptr_t interpreter, uintptr_t profiler) {
    nbp_unwinder *unwinder = calloc(1, sizeof *unwinder);
    if (unwinder) {
        elf_version(EV_CURRENT);
        nbp_libc_names_init(&unwinder->places.libc_names);
        unwinder->interpreter = interpreter;
        unwinder->profiler = profiler;
    }
    return unwinder;
}

static void destroy(nbp_unwinder **unwinder) {
    if (*unwinder) {
        nbp_places_free(&(*unwinder)->places);
    }
    free(*unwinder);
    *unwinder = NULL;
}

static void begin_batch(nbp_unwinder *unwinder) {
    nbp_places_begin_batch(&unwinder->places);
}

static bool holds(const nbp_image *image, uintptr_t address) {
    return address >= image->start && address < image->end;
}

static bool is_named(const char *path, const char *prefix) {
    return strncmp(basename(path), prefix, strlen(prefix)) == 0;
}

/* The standard library's modules count as the interpreter, since some builds link them into it. So
 * does what only passes a call on: libffi for ctypes, and the dynamic loader. */
static owner owner_of(const nbp_unwinder *unwinder, const nbp_image *image) {
    if (holds(image, unwinder->profiler)) {
        return PROFILER;
    }
    return holds(image, unwinder->interpreter) || strstr(image->path, "/lib-dynload/") ||
                   is_named(image->path, "libffi") || is_named(image->path, "ld-")
               ? INTERPRETER
               : LISTED;
}

/* In Rust's thread pools these are most of a stack, and differ each time that work is stolen. */
static bool only_schedules(const char *name) {
    static const char *const prefixes[] = {
        "std::sys::",   "std::thread::",           "std::panicking::", "core::ops::function::",
        "rayon_core::", "rayon::iter::plumbing::", "tokio::runtime::", "__rust_try"};
    for (size_t at = 0; at < NBP_COUNT(prefixes); at++) {
        if (strncmp(name, prefixes[at], strlen(prefixes[at])) == 0) {
            return true;
        }
    }
    return false;
}

/* A function that calls itself is listed once, as is a run of frames in one stripped library. */
static void add_frame(nbp_native_stack *stack, nbp_native_function function) {
    const nbp_native_function *last = stack->count ? &stack->frames[stack->count - 1] : NULL;
    bool repeats = last && last->name == function.name && last->library == function.library;
    if (!last || !(repeats || only_schedules(function.name))) {
        stack->frames[stack->count++] = function;
    }
}

/* Every thread begins in the C library's clone and start_thread. */
static bool starts_threads(const nbp_image *image) {
    return is_named(image->path, "libc.so") || is_named(image->path, "libc-") ||
           is_named(image->path, "libpthread");
}

static nbp_step step_out(nbp_unwinder *unwinder, const nbp_place *place, const nbp_stack_copy *copy,
                         uintptr_t registers[NBP_REGISTER_COUNT]) {
    nbp_step step =
        place->rule ? nbp_frame_rule_apply(place->rule, copy, registers) : NBP_STEP_FAILED;
    bool is_credible =
        !place->is_guess || nbp_follows_call(&unwinder->places.peek, registers[NBP_REGISTER_PC]);
    return is_credible ? step : NBP_STEP_FAILED;
}

static void unwind(nbp_unwinder *unwinder, const nbp_stack_copy *copy, nbp_native_stack *stack) {
    uintptr_t registers[NBP_REGISTER_COUNT];
    memcpy(registers, copy->registers, sizeof registers);
    stack->count = 0;
    stack->is_in_probe = false;
    bool is_whole = false;
    size_t count_without_start = 0;
    owner outermost = LISTED;
    nbp_step step = NBP_STEP_INTERRUPTED;
    for (size_t depth = 0; depth < MOST_STEPS && stack->count < NBP_MOST_NATIVE_FRAMES &&
                           step >= NBP_STEP_CALLER && !is_whole;
         depth++) {
        /* A return address may already belong to the next function. */
        uintptr_t pc = registers[NBP_REGISTER_PC] - (step == NBP_STEP_CALLER);
        nbp_image *image = nbp_places_image(&unwinder->places, pc, step == NBP_STEP_CALLER);
        outermost = image ? owner_of(unwinder, image) : LISTED;
        const nbp_place *place =
            image ? nbp_places_find(&unwinder->places, image, pc, outermost == LISTED) : NULL;
        if (!place) {
            if (!depth) {
                add_frame(stack, (nbp_native_function){.name = "[unloaded code]"});
            }
            break;
        }
        if (outermost == LISTED) {
            add_frame(stack, place->function);
        }
        if (!depth || !starts_threads(image)) {
            count_without_start = stack->count;
        }
        /* The interpreter calls a probe. A hook that a library calls only passes the call on. */
        if (outermost != INTERPRETER) {
            stack->is_in_probe = outermost == PROFILER;
        }
        step = step_out(unwinder, place, copy, registers);
        is_whole = step == NBP_STEP_AT_ROOT || (copy->boundary && outermost == INTERPRETER &&
                                                registers[NBP_REGISTER_SP] > copy->boundary);
    }
    stack->count = step == NBP_STEP_AT_ROOT ? count_without_start : stack->count;
    stack->is_cut = !is_whole && stack->count && outermost == LISTED;
}

const nbp_unwinder_functions nbp_unwinder_api = {create, destroy, begin_batch, unwind};
