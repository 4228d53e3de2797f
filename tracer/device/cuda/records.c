/* Reads CUPTI's buffers of activity records into the ledger. */
#include "tracer/device/cuda/loader.h"
#include "tracer/device/cuda/recording.h"
#include "tracer/device/cuda/subscription.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 1 << 20,
    FULL_BUFFER_RECORDS = 1 << 15
};

static nbp_cuda_recording *const recording = &nbp_cuda_current;

/* CUPTI may also hand us a buffer that Kineto gave it, or one of ours after the recording. */
typedef struct {
    uint8_t *bytes;
    uint64_t recording_id;
} lent_buffer;
static NBP_ARRAY(lent_buffer) lent;

/* Refusing a buffer can crash CUPTI before CUDA 12.9. It is done only where kernels must stay
 * traced between recordings, so that the next profiler finds no buffer of ours. */
void nbp_cuda_on_buffer_request(uint8_t **buffer, size_t *size_bytes, size_t *max_records) {
    pthread_mutex_lock(&nbp_cuda_lock);
    bool refuses = !recording->takes_buffers &&
                   nbp_cupti_has_fault(nbp_cuda_cupti->version, NBP_CUPTI_DEADLOCKS_ON_DISABLE);
    *buffer = refuses ? NULL : calloc(1, BUFFER_BYTES);
    *size_bytes = *buffer ? BUFFER_BYTES : 0;
    lent_buffer *row = *buffer ? nbp_array_push(&lent) : NULL;
    if (row) {
        *row = (lent_buffer){*buffer, recording->id};
    }
    /* A buffer must come back before its calls are forgotten. 0 fills it. */
    size_t safe_count = recording->origins.limit / 4 + 1;
    *max_records = recording->id && safe_count < FULL_BUFFER_RECORDS ? safe_count : 0;
    pthread_mutex_unlock(&nbp_cuda_lock);
}

size_t nbp_cuda_lent_buffer_count(void) {
    size_t count = 0;
    pthread_mutex_lock(&nbp_cuda_lock);
    for (size_t at = 0; at < lent.count; at++) {
        count += lent.items[at].recording_id == recording->id;
    }
    pthread_mutex_unlock(&nbp_cuda_lock);
    return count;
}

static lent_buffer take_back(const uint8_t *bytes) {
    lent_buffer found = {0};
    pthread_mutex_lock(&nbp_cuda_lock);
    for (size_t at = 0; at < lent.count && !found.bytes; at++) {
        if (lent.items[at].bytes == bytes) {
            found = lent.items[at];
            lent.items[at] = lent.items[--lent.count];
        }
    }
    pthread_mutex_unlock(&nbp_cuda_lock);
    return found;
}

static const char *kernel_name(const char *mangled) {
    const char *kept = nbp_ledger_keep(recording->ledger, mangled ? mangled : "kernel");
    const char *name = (const char *)(uintptr_t)nbp_map_get(&recording->demangled, (uintptr_t)kept);
    if (!name) {
        char *demangled = nbp_cuda_demangle(kept);
        name = demangled ? nbp_ledger_keep(recording->ledger, demangled) : kept;
        free(demangled);
        nbp_map_put(&recording->demangled, (uintptr_t)kept, (uintptr_t)name);
    }
    return name;
}

/* The driver may not be called from here, so the device's model is added at the end. */
static nbp_ledger_device *find_device(uint32_t ordinal) {
    nbp_ledger_device *device = nbp_ledger_find_device(recording->ledger, ordinal);
    if (!device) {
        char name[32];
        snprintf(name, sizeof name, "cuda:%" PRIu32, ordinal);
        device = nbp_ledger_add_device(recording->ledger, ordinal, name);
    }
    return device;
}

static nbp_cuda_record read_times(uint64_t start, uint64_t end) {
    nbp_cuda_record record = {.is_timed = start && end >= start};
    if (record.is_timed) {
        record.span.start_ns = nbp_cuda_clock_to_host(&recording->clock, start);
        record.span.end_ns =
            record.span.start_ns + nbp_cuda_clock_to_ns(&recording->clock, (int64_t)(end - start));
    }
    return record;
}

static nbp_cuda_record read_kernel(const nbp_cupti_kernel *kernel) {
    nbp_cuda_record record = read_times(kernel->start, kernel->end);
    record.span.name = kernel_name(kernel->name);
    record.span.kind = NBP_WORK_KERNEL;
    record.span.device = find_device(kernel->device);
    record.span.queue = kernel->stream;
    record.correlation = kernel->correlation;
    record.graph = kernel->graph;
    record.node = kernel->node;
    return record;
}

static nbp_cuda_record read_transfer(const nbp_cupti_transfer *transfer) {
#define COPY_NAME(kind, name) name,
    static const char *const copy_names[] = {NBP_CUPTI_COPY_KINDS(COPY_NAME)};
    bool is_fill = transfer->kind == NBP_CUPTI_ACTIVITY_KIND_MEMSET;
    size_t copy_kind = transfer->copy_kind < NBP_COUNT(copy_names) ? transfer->copy_kind : 0;
    const nbp_cupti_peer_copy *peer =
        transfer->kind == NBP_CUPTI_ACTIVITY_KIND_MEMCPY2 ? (const void *)transfer : NULL;
    nbp_cuda_record record = read_times(transfer->start, transfer->end);
    record.span.name = is_fill ? "fill" : copy_names[copy_kind];
    record.span.kind = is_fill ? NBP_WORK_FILL : NBP_WORK_COPY;
    record.span.device = find_device(transfer->device);
    record.span.queue = transfer->stream;
    record.correlation = peer ? peer->correlation : transfer->correlation;
    record.graph = peer ? peer->graph : transfer->graph;
    record.node = peer ? peer->node : transfer->node;
    /* Even an "Async" copy to pageable memory returns only when it is done: torch's .item(). */
    record.blocked_its_call = !is_fill && !record.graph &&
                              transfer->destination_kind == NBP_CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    return record;
}

static bool is_misnumbered(const nbp_cuda_record *record) {
    return record->graph && nbp_cuda_misnumbers_graphs();
}

/* Returns false if the record's call is not known. With `may_wait`, more calls may become known. */
static bool claim(nbp_cuda_record *record, bool may_wait) {
    nbp_cuda_origin *origin = nbp_cuda_origins_find(&recording->origins, record->correlation);
    const nbp_launch *launch = origin ? &origin->launch : NULL;
    if (is_misnumbered(record)) {
        const nbp_launch *by_order =
            nbp_cuda_graphs_find(&recording->graphs, record->graph, record->node, may_wait);
        bool may_be_right =
            !may_wait && !recording->graphs.has_overflowed && origin && origin->is_graph;
        launch = by_order || !may_be_right ? by_order : launch;
    } else if (origin) {
        origin->blocks |= record->blocked_its_call;
        nbp_cuda_count_wait(origin,
                            record->is_stall ? record->span.end_ns - record->span.start_ns : 0);
    }
    if (launch && record->is_timed && !record->is_stall) {
        record->span.launch = *launch;
        nbp_ledger_add_span(recording->ledger, &record->span);
    }
    return launch;
}

static void give_up(const nbp_cuda_record *record) {
    if (!record->is_timed || record->is_stall) {
        return;
    }
    if (recording->origins.has_forgotten || recording->graphs.has_overflowed) {
        nbp_ledger_drop(recording->ledger, 1);
    } else {
        recording->strays++;
        recording->stray_ns += record->span.end_ns - record->span.start_ns;
    }
}

void nbp_cuda_claim_records(bool is_last) {
    size_t kept = 0;
    for (size_t at = 0; at < recording->unclaimed.count; at++) {
        nbp_cuda_record *record = &recording->unclaimed.items[at];
        if (claim(record, !is_last)) {
            continue;
        }
        if (is_last) {
            give_up(record);
        } else {
            recording->unclaimed.items[kept++] = *record;
        }
    }
    recording->unclaimed.count = kept;
}

/* Without callbacks a record can come before its call's. A graph's records then all wait, since
 * they must be claimed in order. */
static void add_work(nbp_cuda_record record) {
    recording->untimed += !record.is_timed && !record.is_stall;
    bool may_wait =
        !recording->has_callbacks && recording->unclaimed.count < recording->origins.limit;
    if ((may_wait && is_misnumbered(&record)) || !claim(&record, false)) {
        nbp_cuda_record *slot = may_wait ? nbp_array_push(&recording->unclaimed) : NULL;
        if (slot) {
            *slot = record;
        } else {
            give_up(&record);
        }
    }
}

static void add_overhead(const nbp_cupti_overhead *overhead) {
    if (overhead->cause == NBP_CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL) {
        nbp_cuda_record record = read_times(overhead->start, overhead->end);
        record.correlation = overhead->correlation;
        record.is_stall = true;
        add_work(record);
    }
}

static void add_record(const void *record) {
    switch (*(const uint32_t *)record) {
    case NBP_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        add_work(read_kernel(record));
        break;
    case NBP_CUPTI_ACTIVITY_KIND_MEMCPY:
    case NBP_CUPTI_ACTIVITY_KIND_MEMCPY2:
    case NBP_CUPTI_ACTIVITY_KIND_MEMSET:
        add_work(read_transfer(record));
        break;
    case NBP_CUPTI_ACTIVITY_KIND_OVERHEAD:
        add_overhead(record);
        break;
    case NBP_CUPTI_ACTIVITY_KIND_DRIVER:
    case NBP_CUPTI_ACTIVITY_KIND_RUNTIME:
        nbp_cuda_add_call_record(record);
        break;
    default:
        break;
    }
}

void nbp_cuda_on_buffer_complete(void *context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
                                 size_t valid_bytes) {
    (void)context, (void)stream, (void)size_bytes;
    lent_buffer ours = take_back(buffer);
    void *record = NULL;
    for (bool has_more = ours.recording_id; has_more;) {
        int status = valid_bytes ? nbp_cupti_next_record(buffer, valid_bytes, &record)
                                 : NBP_CUPTI_ERROR_MAX_LIMIT_REACHED;
        has_more = status == NBP_CUPTI_SUCCESS;
        pthread_mutex_lock(&nbp_cuda_lock);
        if (recording->id == ours.recording_id && has_more) {
            add_record(record);
        } else if (recording->id == ours.recording_id) {
            /* Nothing can be read beyond an incomplete record. */
            recording->cut_buffers += status != NBP_CUPTI_ERROR_MAX_LIMIT_REACHED;
            nbp_cuda_claim_records(false);
        }
        pthread_mutex_unlock(&nbp_cuda_lock);
    }
    free(ours.bytes);
}
