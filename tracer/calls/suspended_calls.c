#include "tracer/calls/suspended_calls.h"

#include "base/shortage.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t state_id; /* a thread that ends abandons its greenlets, and their identities */
    size_t count;
    nbp_call calls[];
} stack;

static stack *take(nbp_suspended_calls *suspended, const void *greenlet) {
    return (stack *)(uintptr_t)nbp_map_remove(&suspended->stacks, (uintptr_t)greenlet);
}

static void keep(nbp_suspended_calls *suspended, const nbp_thread *thread, const void *greenlet) {
    free(take(suspended, greenlet));
    size_t size_bytes = thread->calls.count * sizeof(nbp_call);
    stack *kept = size_bytes ? nbp_allocated(malloc(sizeof *kept + size_bytes)) : NULL;
    if (kept) {
        kept->state_id = thread->call_greenlet.state_id;
        kept->count = thread->calls.count;
        memcpy(kept->calls, thread->calls.items, size_bytes);
        if (!nbp_map_put(&suspended->stacks, (uintptr_t)greenlet, (uintptr_t)kept)) {
            free(kept);
        }
    }
}

void nbp_suspended_calls_swap(nbp_suspended_calls *suspended, nbp_thread *thread, const void *from,
                              const void *to) {
    keep(suspended, thread, from);
    thread->calls.count = 0;
    stack *kept = take(suspended, to);
    /* It fits, because it came from this array, which never shrinks. */
    if (kept && kept->state_id == thread->call_greenlet.state_id) {
        thread->calls.count = kept->count;
        memcpy(thread->calls.items, kept->calls, kept->count * sizeof(nbp_call));
    }
    free(kept);
}

void nbp_suspended_calls_free(nbp_suspended_calls *suspended) {
    for (size_t at = 0; at < suspended->stacks.capacity; at++) {
        free((stack *)(uintptr_t)suspended->stacks.slots[at].value);
    }
    nbp_map_free(&suspended->stacks);
}
