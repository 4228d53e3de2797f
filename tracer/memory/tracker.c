#include "tracer/memory/tracker.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* An allocator rounds a small block up, but not beyond this. */
    LEAST_EARLIER_BYTES = NBP_LARGE_BLOCK_BYTES + 64
};

_Atomic uint8_t nbp_tracked[1 << NBP_FILTER_BITS];

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic pid_t owner; /* the process that opened the ledger, or 0 */
static _Atomic uint64_t muted_count;

/* On a page that a forked child gets zeroed. It spares a call of getpid for each block. NULL before
 * Linux 4.14. */
static _Atomic(atomic_bool *) is_unforked;

/* Under the lock. */
static nbp_memory_ledger *current;
static uint64_t opening;
static int saved_errno;

static void mark_process(void) {
    if (!is_unforked) {
        void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page != MAP_FAILED && madvise(page, 1, MADV_WIPEONFORK) == 0) {
            is_unforked = page;
        } else if (page != MAP_FAILED) {
            munmap(page, 1);
        }
    }
    if (is_unforked) {
        *is_unforked = true;
    }
}

void nbp_tracker_open(nbp_memory_ledger *ledger) {
    mark_process();
    nbp_picker_reset();
    pthread_mutex_lock(&lock);
    current = ledger;
    opening++;
    owner = getpid();
    pthread_mutex_unlock(&lock);
}

void nbp_tracker_close(void) {
    pthread_mutex_lock(&lock);
    for (size_t at = 0; current && at < sizeof nbp_tracked; at++) {
        atomic_store_explicit(&nbp_tracked[at], 0, memory_order_relaxed);
    }
    current = NULL;
    owner = 0;
    pthread_mutex_unlock(&lock);
}

void nbp_tracker_after_fork(void) {
    lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    current = NULL;
    owner = 0;
}

bool nbp_tracker_is_open(void) {
    return owner;
}

uint64_t nbp_tracker_muted_count(void) {
    return muted_count;
}

/* In a forked child, other libraries' handlers allocate before ours has reset the locks. */
nbp_memory_ledger *nbp_tracker_enter(void) {
    pid_t process = owner;
    if (!process || !(is_unforked ? *is_unforked : process == getpid()) ||
        pthread_mutex_lock(&lock) != 0) {
        return NULL;
    }
    nbp_memory_ledger *ledger = current;
    saved_errno = errno;
    if (!ledger) {
        pthread_mutex_unlock(&lock);
    }
    return ledger;
}

void nbp_tracker_leave(void) {
    errno = saved_errno;
    pthread_mutex_unlock(&lock);
}

static uint32_t current_holder(nbp_memory_ledger *ledger) {
    return nbp_memory_ledger_holder(ledger, ledger->host.current_site(ledger->host.context));
}

/* A count that has reached its limit stays there. */
static void count(nbp_memory_space space, uintptr_t address, int change) {
    _Atomic uint8_t *counter = nbp_tracked_count((const void *)address);
    uint8_t value = atomic_load_explicit(counter, memory_order_relaxed);
    if (space == NBP_ON_HOST && value < UINT8_MAX) {
        atomic_store_explicit(counter, (uint8_t)(value + change), memory_order_relaxed);
    }
}

static bool take(nbp_memory_ledger *ledger, nbp_memory_space space, uintptr_t address,
                 nbp_block *block) {
    bool is_there = nbp_blocks_take(&ledger->blocks[space], address, block);
    if (is_there) {
        count(space, address, -1);
    }
    return is_there;
}

static bool release(nbp_memory_ledger *ledger, nbp_memory_space space, uintptr_t address) {
    nbp_block block;
    bool is_there = take(ledger, space, address, &block);
    if (is_there) {
        nbp_memory_ledger_change(ledger, block.holder, space, -block.size_bytes, 0);
        ledger->freed_bytes += block.earlier_bytes;
    }
    return is_there;
}

/* A block that still has this address was freed by code without a hook. */
static void add(nbp_memory_ledger *ledger, nbp_memory_space space, nbp_block block,
                int64_t allocated_bytes) {
    release(ledger, space, block.address);
    bool fits = nbp_blocks_add(&ledger->blocks[space], block);
    if (fits) {
        count(space, block.address, 1);
    }
    ledger->dropped_bytes += fits ? 0 : block.size_bytes;
    nbp_memory_ledger_change(ledger, block.holder, space, fits ? block.size_bytes : 0,
                             allocated_bytes);
}

static int64_t picked_unless_muted(size_t size_bytes) {
    int64_t picked_bytes = nbp_picked_bytes(size_bytes);
    if (nbp_is_muted()) {
        atomic_fetch_add_explicit(&muted_count, 1, memory_order_relaxed);
        return 0;
    }
    return picked_bytes;
}

static void track(nbp_block block, int64_t allocated_bytes) {
    nbp_memory_ledger *ledger = block.address && block.size_bytes ? nbp_tracker_enter() : NULL;
    if (ledger) {
        if (!ledger->host.is_for_probes || !ledger->host.is_for_probes()) {
            block.holder = current_holder(ledger);
            add(ledger, NBP_ON_HOST, block, allocated_bytes);
        }
        nbp_tracker_leave();
    }
}

void nbp_track(const void *address, size_t size_bytes) {
    int64_t picked_bytes = picked_unless_muted(size_bytes);
    bool is_sample = size_bytes < NBP_LARGE_BLOCK_BYTES;
    track((nbp_block){(uintptr_t)address, picked_bytes, .is_sample = is_sample}, picked_bytes);
}

void nbp_track_sample(const void *address, int64_t picked_bytes, int64_t allocated_bytes) {
    track((nbp_block){(uintptr_t)address, picked_bytes, .is_sample = true}, allocated_bytes);
}

bool nbp_untrack(const void *address, size_t size_bytes) {
    bool may_be_earlier = size_bytes >= LEAST_EARLIER_BYTES && !nbp_is_muted();
    nbp_memory_ledger *ledger =
        address && (may_be_earlier || nbp_may_be_tracked(address)) ? nbp_tracker_enter() : NULL;
    if (!ledger) {
        return false;
    }
    bool was_tracked = release(ledger, NBP_ON_HOST, (uintptr_t)address);
    ledger->freed_bytes += !was_tracked && may_be_earlier ? (int64_t)size_bytes : 0;
    nbp_tracker_leave();
    return was_tracked;
}

nbp_resize nbp_resize_begin(const void *old_address, size_t old_bytes) {
    nbp_resize resize = {.size_bytes = old_bytes};
    nbp_memory_ledger *ledger =
        old_address && nbp_may_be_tracked(old_address) ? nbp_tracker_enter() : NULL;
    if (ledger) {
        resize.opening = opening;
        if (take(ledger, NBP_ON_HOST, (uintptr_t)old_address, &resize.block) &&
            !resize.block.is_sample) {
            resize.size_bytes = (size_t)(resize.block.size_bytes + resize.block.earlier_bytes);
        }
        nbp_tracker_leave();
    }
    return resize;
}

/* A block that grows passes to the site that made it grow. One that shrinks stays where it was. */
static void add_resized(nbp_memory_ledger *ledger, const nbp_resize *resize, nbp_block block,
                        size_t size_bytes) {
    const nbp_block *old = &resize->block;
    int64_t growth_bytes = (int64_t)size_bytes - (int64_t)resize->size_bytes;
    int64_t earlier_bytes = old->address ? old->earlier_bytes
                            : resize->size_bytes >= LEAST_EARLIER_BYTES
                                ? (int64_t)resize->size_bytes
                                : 0;
    if (!block.is_sample) {
        block.earlier_bytes = earlier_bytes < block.size_bytes ? earlier_bytes : block.size_bytes;
        block.size_bytes -= block.earlier_bytes;
    }
    ledger->freed_bytes += earlier_bytes - block.earlier_bytes;
    if (block.size_bytes) {
        block.holder = old->address && growth_bytes <= 0 ? old->holder : current_holder(ledger);
        int64_t grown_bytes = nbp_larger(growth_bytes, 0);
        add(ledger, NBP_ON_HOST, block,
            block.is_sample ? grown_bytes * block.size_bytes / (int64_t)size_bytes : grown_bytes);
    }
}

void nbp_resize_end(const nbp_resize *resize, const void *address, size_t size_bytes) {
    nbp_block block = {.address = (uintptr_t)address,
                       .is_sample = size_bytes < NBP_LARGE_BLOCK_BYTES};
    block.size_bytes =
        address && size_bytes && nbp_picks(size_bytes) ? picked_unless_muted(size_bytes) : 0;
    const nbp_block *old = &resize->block;
    nbp_memory_ledger *ledger = old->address || block.size_bytes ? nbp_tracker_enter() : NULL;
    if (!ledger) {
        return;
    }
    if (!old->address) {
        add_resized(ledger, resize, block, size_bytes);
    } else if (resize->opening == opening) {
        nbp_memory_ledger_change(ledger, old->holder, NBP_ON_HOST, -old->size_bytes, 0);
        if (address) {
            add_resized(ledger, resize, block, size_bytes);
        } else {
            add(ledger, NBP_ON_HOST, *old, 0);
        }
    }
    nbp_tracker_leave();
}

static size_t in_whole_pages(size_t size_bytes) {
    size_t page_bytes = (size_t)getpagesize();
    return (size_bytes + page_bytes - 1) & -page_bytes;
}

void nbp_track_mapping(const void *address, size_t size_bytes, nbp_unmapped old) {
    nbp_memory_ledger *ledger = nbp_tracker_enter();
    if (!ledger) {
        return;
    }
    uintptr_t start = (uintptr_t)address;
    int64_t whole_bytes = (int64_t)in_whole_pages(size_bytes);
    /* An earlier mapping that still has this address was unmapped by code without a hook. */
    nbp_memory_ledger_cut_earlier(ledger, start, (size_t)whole_bytes);
    int64_t earlier_bytes = old.earlier_bytes < whole_bytes ? old.earlier_bytes : whole_bytes;
    if (earlier_bytes) {
        nbp_memory_ledger_add_earlier(ledger, start, (size_t)earlier_bytes);
        ledger->freed_bytes -= earlier_bytes;
    }
    if (whole_bytes > earlier_bytes && !nbp_is_muted()) {
        nbp_block mapping = {.address = start + (size_t)earlier_bytes,
                             .size_bytes = whole_bytes - earlier_bytes,
                             .holder = current_holder(ledger)};
        nbp_memory_ledger_map(ledger, mapping, nbp_minus(mapping.size_bytes, old.tracked_bytes));
    }
    nbp_tracker_leave();
}

nbp_unmapped nbp_untrack_mapping(const void *address, size_t size_bytes) {
    nbp_unmapped gone = {0};
    nbp_memory_ledger *ledger = nbp_tracker_enter();
    if (ledger) {
        size_t whole_bytes = in_whole_pages(size_bytes);
        gone.tracked_bytes = nbp_memory_ledger_unmap(ledger, (uintptr_t)address, whole_bytes);
        gone.earlier_bytes = nbp_memory_ledger_cut_earlier(ledger, (uintptr_t)address, whole_bytes);
        ledger->freed_bytes += gone.earlier_bytes;
        nbp_tracker_leave();
    }
    return gone;
}

void nbp_forget_earlier_mapping(const void *address, size_t size_bytes) {
    nbp_memory_ledger *ledger = nbp_tracker_enter();
    if (ledger) {
        nbp_memory_ledger_cut_earlier(ledger, (uintptr_t)address, in_whole_pages(size_bytes));
        nbp_tracker_leave();
    }
}

void nbp_track_on_device(uint64_t handle, size_t size_bytes) {
    nbp_memory_ledger *ledger = handle ? nbp_tracker_enter() : NULL;
    if (ledger) {
        nbp_block block = {handle, (int64_t)size_bytes, .holder = current_holder(ledger)};
        add(ledger, NBP_ON_DEVICE, block, 0);
        nbp_tracker_leave();
    }
}

void nbp_untrack_on_device(uint64_t handle) {
    nbp_memory_ledger *ledger = handle ? nbp_tracker_enter() : NULL;
    if (ledger) {
        release(ledger, NBP_ON_DEVICE, handle);
        nbp_tracker_leave();
    }
}
