#include "tracer/memory/python/objects.h"

#include "base/shortage.h"
#include "tracer/memory/reserve.h"
#include "tracer/memory/tracker.h"

/* Our hooks on one domain. If tracemalloc starts on top of them, they cannot come out, and pass all
 * calls on until they are on top again. */
typedef struct {
    PyMemAllocatorEx inner;
    atomic_bool is_on;
} wrapper;

static const PyMemAllocatorDomain domains[] = {PYMEM_DOMAIN_MEM, PYMEM_DOMAIN_OBJ};

#ifndef Py_GIL_DISABLED

static wrapper *wrappers[NBP_COUNT(domains)];
static bool hooks_frees;

static PyObjectArenaAllocator arenas;
static atomic_bool counts_objects;

/* With pymalloc, frees need no hook, which halves the cost. A sampled object is made too large for
 * pymalloc, so it comes from malloc and goes back through the hook of free. */

/* A hook that was left beneath another tool's must not count, since the one on top shares its lane.
 */
static inline bool picks_pooled(const wrapper *self, size_t size_bytes) {
    return size_bytes <= NBP_LARGEST_POOLED_BYTES && self->is_on &&
           nbp_lane_picks(nbp_object_lane(size_bytes), size_bytes);
}

static __attribute__((noinline)) void *allocate_sample(const wrapper *self, size_t size_bytes) {
    int64_t picked_bytes = nbp_lane_picked_bytes(nbp_object_lane(size_bytes));
    if (!picked_bytes || nbp_is_muted()) {
        return self->inner.calloc(self->inner.ctx, 1, size_bytes);
    }
    bool was_muted = nbp_mute();
    void *block = self->inner.calloc(self->inner.ctx, 1, NBP_LARGEST_POOLED_BYTES + 1);
    nbp_unmute(was_muted);
    nbp_track_sample(block, picked_bytes, picked_bytes);
    return block;
}

static void *pooled_malloc(void *context, size_t size_bytes) {
    const wrapper *self = context;
    return picks_pooled(self, size_bytes) ? allocate_sample(self, size_bytes)
                                          : self->inner.malloc(self->inner.ctx, size_bytes);
}

/* Python has checked the product. */
static void *pooled_calloc(void *context, size_t count, size_t item_bytes) {
    const wrapper *self = context;
    return picks_pooled(self, count * item_bytes)
               ? allocate_sample(self, count * item_bytes)
               : self->inner.calloc(self->inner.ctx, count, item_bytes);
}

/* pymalloc does not tell a block's size. One that stayed where it was has hardly grown. */
static void *pooled_realloc(void *context, void *old, size_t size_bytes) {
    const wrapper *self = context;
    if (size_bytes > NBP_LARGEST_POOLED_BYTES || !self->is_on) {
        return self->inner.realloc(self->inner.ctx, old, size_bytes);
    }
    int64_t picked_bytes =
        picks_pooled(self, size_bytes) ? nbp_lane_picked_bytes(nbp_object_lane(size_bytes)) : 0;
    bool was_muted = nbp_mute();
    void *block = self->inner.realloc(self->inner.ctx, old, size_bytes);
    void *sample = block && picked_bytes && !was_muted
                       ? self->inner.realloc(self->inner.ctx, block, NBP_LARGEST_POOLED_BYTES + 1)
                       : NULL;
    nbp_unmute(was_muted);
    if (sample) {
        nbp_track_sample(sample, picked_bytes, block == old ? 0 : picked_bytes);
    }
    return sample ? sample : block;
}

#endif

/* Any other allocator, or one with a tool on top that must see the true sizes, gets all four. */

/* Without the GIL, threads that shared a lane would lose each other's counts. */
static inline nbp_lane *lane_of(size_t size_bytes) {
#ifdef Py_GIL_DISABLED
    (void)size_bytes;
    return nbp_own_lane();
#else
    return nbp_object_lane(size_bytes);
#endif
}

static void *allocated(void *block, size_t size_bytes, bool was_muted) {
    nbp_unmute(was_muted);
    nbp_reserve_release_if_failed(block,
                                  size_bytes); /* mimalloc never reaches the hook of malloc */
    if (size_bytes >= NBP_LARGE_BLOCK_BYTES) {
        nbp_track(block, size_bytes);
    } else if (!was_muted && nbp_lane_picks(lane_of(size_bytes), size_bytes)) {
        int64_t picked_bytes = nbp_lane_picked_bytes(lane_of(size_bytes));
        nbp_track_sample(block, picked_bytes, picked_bytes);
    }
    return block;
}

static void *full_malloc(void *context, size_t size_bytes) {
    const wrapper *self = context;
    if (!self->is_on) {
        return self->inner.malloc(self->inner.ctx, size_bytes);
    }
    bool was_muted = nbp_mute();
    return allocated(self->inner.malloc(self->inner.ctx, size_bytes), size_bytes, was_muted);
}

static void *full_calloc(void *context, size_t count, size_t item_bytes) {
    const wrapper *self = context;
    if (!self->is_on) {
        return self->inner.calloc(self->inner.ctx, count, item_bytes);
    }
    bool was_muted = nbp_mute();
    return allocated(self->inner.calloc(self->inner.ctx, count, item_bytes), count * item_bytes,
                     was_muted);
}

static void *full_realloc(void *context, void *old, size_t size_bytes) {
    const wrapper *self = context;
    if (!self->is_on) {
        return self->inner.realloc(self->inner.ctx, old, size_bytes);
    }
    nbp_resize resize = nbp_resize_begin(old, 0);
    bool was_muted = nbp_mute();
    void *block = self->inner.realloc(self->inner.ctx, old, size_bytes);
    nbp_unmute(was_muted);
    nbp_reserve_release_if_failed(block, size_bytes);
    nbp_resize_end(&resize, block, size_bytes);
    return block;
}

/* The hook of free knows the size of a block from before the profile, and is left to count that. */
static void full_free(void *context, void *block) {
    const wrapper *self = context;
    if (!self->is_on || !nbp_may_be_tracked(block) || !nbp_untrack(block, 0)) {
        self->inner.free(self->inner.ctx, block);
        return;
    }
    bool was_muted = nbp_mute();
    self->inner.free(self->inner.ctx, block);
    nbp_unmute(was_muted);
}

/* Without the GIL, other threads allocate while the hooks go in and out, and may pair one
 * allocator's function with the other's context. So these hooks keep the context that was there,
 * and find their wrapper by themselves. They go by the number of the domain. */
static wrapper fixed[PYMEM_DOMAIN_OBJ + 1];

#define FIXED_HOOKS(at)                                                                            \
    static void *malloc_##at(void *Py_UNUSED(context), size_t size_bytes) {                        \
        return full_malloc(&fixed[at], size_bytes);                                                \
    }                                                                                              \
    static void *calloc_##at(void *Py_UNUSED(context), size_t count, size_t item_bytes) {          \
        return full_calloc(&fixed[at], count, item_bytes);                                         \
    }                                                                                              \
    static void *realloc_##at(void *Py_UNUSED(context), void *old, size_t size_bytes) {            \
        return full_realloc(&fixed[at], old, size_bytes);                                          \
    }                                                                                              \
    static void free_##at(void *Py_UNUSED(context), void *block) {                                 \
        full_free(&fixed[at], block);                                                              \
    }

FIXED_HOOKS(0)
FIXED_HOOKS(1)
FIXED_HOOKS(2)

static const PyMemAllocatorEx fixed_hooks[] = {{NULL, malloc_0, calloc_0, realloc_0, free_0},
                                               {NULL, malloc_1, calloc_1, realloc_1, free_1},
                                               {NULL, malloc_2, calloc_2, realloc_2, free_2}};

static void add_fixed(PyMemAllocatorDomain domain) {
    PyMem_GetAllocator(domain, &fixed[domain].inner);
    PyMemAllocatorEx hooks = fixed_hooks[domain];
    hooks.ctx = fixed[domain].inner.ctx;
    fixed[domain].is_on = true;
    PyMem_SetAllocator(domain, &hooks);
}

static void remove_fixed(void) {
    for (PyMemAllocatorDomain domain = PYMEM_DOMAIN_RAW; domain <= PYMEM_DOMAIN_OBJ; domain++) {
        PyMemAllocatorEx top;
        PyMem_GetAllocator(domain, &top);
        fixed[domain].is_on = false;
        if (top.malloc == fixed_hooks[domain].malloc) {
            PyMem_SetAllocator(domain, &fixed[domain].inner);
        }
    }
}

/* numpy's arrays are raw memory, which any thread may ask for without the GIL. This goes before the
 * other hooks, which hide the allocator's name. */
static void hook_raw_memory(void) {
    if (nbp_raw_memory_bypasses_malloc()) {
        add_fixed(PYMEM_DOMAIN_RAW);
    }
}

#ifdef Py_GIL_DISABLED

void nbp_object_hooks_start(nbp_profile *notes) {
    remove_fixed();
    if (!*nbp_allocator_name()) { /* the hooks may still be beneath that tool's */
        nbp_profile_note(notes,
                         "Python's objects%s were not counted, because another tool, such as "
                         "tracemalloc, has hooked its allocator.",
                         nbp_raw_memory_bypasses_malloc() ? " and numpy's arrays" : "");
        return;
    }
    hook_raw_memory();
    for (size_t at = 0; at < NBP_COUNT(domains); at++) {
        add_fixed(domains[at]);
    }
}

void nbp_object_hooks_stop(nbp_profile *Py_UNUSED(notes)) {
    remove_fixed();
}

#else

/* The objects in an arena count, so the arena itself must not. While there is another interpreter,
 * this hook cannot come out, and later profiles count nothing but the arenas. */
static void *allocate_arena(void *context, size_t size_bytes) {
    if (!counts_objects) {
        return arenas.alloc(context, size_bytes);
    }
    bool was_muted = nbp_mute();
    void *arena = arenas.alloc(context, size_bytes);
    nbp_unmute(was_muted);
    return arena;
}

static void hook_arenas(bool is_on) {
    PyObjectArenaAllocator top;
    PyObject_GetArenaAllocator(&top);
    if (is_on && !arenas.alloc) {
        arenas = top;
        top.alloc = allocate_arena;
        PyObject_SetArenaAllocator(&top);
    } else if (!is_on && top.alloc == allocate_arena) {
        PyObject_SetArenaAllocator(&arenas);
        arenas.alloc = NULL;
    }
}

/* Another interpreter has a GIL of its own, and could see an allocator half replaced. */
static bool is_only_interpreter(void) {
    return !PyInterpreterState_Next(PyInterpreterState_Head());
}

static void remove_from_top(PyMemAllocatorDomain domain) {
    PyMemAllocatorEx top;
    for (PyMem_GetAllocator(domain, &top); top.malloc == pooled_malloc || top.malloc == full_malloc;
         PyMem_GetAllocator(domain, &top)) {
        PyMem_SetAllocator(domain, &((wrapper *)top.ctx)->inner);
        free(top.ctx);
    }
}

static bool reaches_hook_of_malloc(void) {
    uint64_t count = nbp_tracker_muted_count();
    bool was_muted = nbp_mute();
    PyMem_RawFree(PyMem_RawMalloc(NBP_LARGE_BLOCK_BYTES));
    nbp_unmute(was_muted);
    return nbp_tracker_muted_count() != count;
}

void nbp_object_hooks_start(nbp_profile *notes) {
    if (!is_only_interpreter()) {
        nbp_profile_note(notes, "This process has several interpreters, so small objects were "
                                "counted only by the arenas that hold them.");
        return;
    }
    for (size_t at = 0; at < NBP_COUNT(domains); at++) {
        remove_from_top(domains[at]);
    }
    remove_fixed();
    const char *name = reaches_hook_of_malloc() ? nbp_allocator_name() : "";
    hook_raw_memory();
    if (strcmp(name, "malloc") == 0) {
        return;
    }
    hooks_frees = strcmp(name, "pymalloc") != 0;
    counts_objects = true;
    hook_arenas(true);
    for (size_t at = 0; at < NBP_COUNT(domains); at++) {
        wrapper *self = wrappers[at] = nbp_allocated(calloc(1, sizeof *self));
        if (self) {
            PyMem_GetAllocator(domains[at], &self->inner);
            self->is_on = true;
            /* pymalloc's free ignores its context. */
            PyMemAllocatorEx pooled = {self, pooled_malloc, pooled_calloc, pooled_realloc,
                                       self->inner.free},
                             full = {self, full_malloc, full_calloc, full_realloc, full_free};
            PyMem_SetAllocator(domains[at], hooks_frees ? &full : &pooled);
        }
    }
}

void nbp_object_hooks_stop(nbp_profile *notes) {
    counts_objects = false;
    remove_fixed();
    for (size_t at = 0; at < NBP_COUNT(domains); at++) {
        PyMemAllocatorEx top;
        PyMem_GetAllocator(domains[at], &top);
        if (wrappers[at] && hooks_frees && top.ctx != wrappers[at]) {
            nbp_profile_note(notes, "Python's allocator was changed during the run, as by "
                                    "tracemalloc.stop(), so small objects may be miscounted.");
        }
        if (wrappers[at]) {
            wrappers[at]->is_on = false;
            wrappers[at] = NULL;
        }
        if (is_only_interpreter()) {
            remove_from_top(domains[at]);
            hook_arenas(false);
        }
    }
}

#endif
