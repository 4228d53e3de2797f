#include "tracer/recording/python/collectors.h"

#include "tracer/recording/debug_log.h"

/* A collector stands after those whose rows it refers to. They open from the last to the first, so
 * that the probes go in after the others' setting up, and come out before their tearing down. */
static const nbp_collector *const collectors[] = {
    &nbp_lines_collector,    &nbp_calls_collector,  &nbp_devices_collector, &nbp_layers_collector,
    &nbp_rapids_collector,   &nbp_causes_collector, &nbp_workers_collector, &nbp_memory_collector,
    &nbp_resident_collector, &nbp_native_collector,
};

enum {
    COUNT = NBP_COUNT(collectors)
};

struct nbp_collection {
    void *states[COUNT]; /* NULL for a collector that the recording does not use */
    bool is_open[COUNT];
};

static const void *owners[COUNT];

bool nbp_collector_claim(const nbp_collector *collector, const void *owner) {
    for (size_t at = 0; at < COUNT; at++) {
        if (collectors[at] == collector && !owners[at]) {
            owners[at] = owner;
            return true;
        }
    }
    return false;
}

void nbp_collectors_release(const void *owner) {
    for (size_t at = 0; at < COUNT; at++) {
        owners[at] = owners[at] == owner ? NULL : owners[at];
    }
}

static bool takes_part(const nbp_collector *collector, nbp_recording *recording) {
    nbp_collector_need need = collector->need(&recording->settings);
    if (need != NBP_EXCLUSIVE || nbp_collector_claim(collector, recording)) {
        return need != NBP_UNWANTED;
    }
    nbp_debug_log("%s: another recording has it", collector->name);
    if (collector->taken_note) {
        nbp_profile_note(recording->notes, "%s", collector->taken_note);
    }
    return false;
}

bool nbp_collectors_open(nbp_recording *recording) {
    nbp_collection *own = recording->collection = calloc(1, sizeof *own);
    if (!own) {
        return PyErr_NoMemory();
    }
    /* All claims come first, because another thread may run while a collector opens. */
    bool is_used[COUNT];
    for (size_t at = 0; at < COUNT; at++) {
        is_used[at] = takes_part(collectors[at], recording);
    }
    for (size_t at = COUNT; at--;) {
        if (is_used[at]) {
            own->states[at] = collectors[at]->open(recording);
            own->is_open[at] = own->states[at];
            nbp_debug_log("%s: %s", collectors[at]->name,
                          own->is_open[at] ? "open" : "failed to open");
            if (!own->is_open[at]) {
                return false;
            }
        }
    }
    return true;
}

void nbp_collectors_start(nbp_recording *recording) {
    for (size_t at = 0; at < COUNT; at++) {
        if (recording->collection->is_open[at] && collectors[at]->start) {
            collectors[at]->start(recording->collection->states[at]);
        }
    }
}

void nbp_collectors_stop(nbp_recording *recording, int64_t now_ticks) {
    for (size_t at = COUNT; at--;) {
        if (recording->collection->is_open[at] && collectors[at]->stop) {
            collectors[at]->stop(recording->collection->states[at], now_ticks);
        }
    }
}

void nbp_collectors_close(nbp_recording *recording) {
    nbp_collection *own = recording->collection;
    for (size_t at = 0; own && at < COUNT; at++) {
        if (own->is_open[at] && collectors[at]->flush && recording->stage == NBP_STOPPED) {
            collectors[at]->flush(own->states[at]);
        }
        if (own->is_open[at] && collectors[at]->close) {
            own->is_open[at] = false;
            collectors[at]->close(own->states[at]);
        }
        /* At once, so that a long wait for the device keeps nobody from the probes. */
        owners[at] = owners[at] == recording ? NULL : owners[at];
    }
}

bool nbp_collectors_publish(nbp_recording *recording, nbp_publication *publication) {
    void **states = recording->collection->states;
    bool ok = true;
    for (size_t at = 0; ok && at < COUNT; at++) {
        ok = !states[at] || !collectors[at]->gather ||
             collectors[at]->gather(states[at], publication);
    }
    for (size_t at = 0; ok && at < COUNT; at++) {
        const nbp_collector *each = collectors[at];
        ok = !states[at] || (recording->stage == NBP_RUNNING ? each->snapshot : each->publish)(
                                states[at], publication);
    }
    return ok;
}

void nbp_collectors_destroy(nbp_recording *recording) {
    for (size_t at = 0; recording->collection && at < COUNT; at++) {
        if (recording->collection->states[at] && collectors[at]->destroy) {
            collectors[at]->destroy(recording->collection->states[at]);
        }
    }
    free(recording->collection);
    recording->collection = NULL;
}

void nbp_collectors_after_fork(void) {
    for (size_t at = 0; at < COUNT; at++) {
        owners[at] = NULL;
        if (collectors[at]->after_fork) {
            collectors[at]->after_fork();
        }
    }
}
