#include "tracer/device/idle.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MOST_DEVICES = 64, /* any more count as one with the last */
    MOST_RECENT_WORK = 1 << 12,
};

typedef struct {
    nbp_site site;
    int64_t at_ns, weight_ns;
    uint64_t busy_devices; /* a bit for each */
} sample;

typedef struct {
    int64_t start_ns, end_ns;
    uint64_t device_bit;
} work;

struct nbp_idle {
    pthread_mutex_t lock;
    NBP_ARRAY(sample) samples; /* in the order of time; never more than `thinning_count` */
    size_t thinning_count;
    int64_t sampled_ns, latest_ns;
    /* Work that ended after the latest sample. The next may have been taken before its end. */
    NBP_ARRAY(work) recent_work;
    const void *devices[MOST_DEVICES];
    size_t device_count;
    unsigned short random_state[3];
    bool out_of_memory;
};

nbp_idle *nbp_idle_new(void) {
    nbp_idle *idle = malloc(sizeof *idle);
    if (idle) {
        *idle = (nbp_idle){.lock = PTHREAD_MUTEX_INITIALIZER, .thinning_count = NBP_IDLE_SAMPLES};
    }
    return idle;
}

void nbp_idle_destroy(nbp_idle **owner) {
    nbp_idle *idle = *owner;
    if (idle) {
        nbp_array_free(&idle->samples);
        nbp_array_free(&idle->recent_work);
        free(idle);
        *owner = NULL;
    }
}

/* Leaves the one that is not chosen with no weight, and returns the other. */
static sample *join(nbp_idle *idle, sample *one, sample *other) {
    int64_t both_ns = one->weight_ns + other->weight_ns;
    bool keeps_one = erand48(idle->random_state) * (double)both_ns < (double)one->weight_ns;
    one->weight_ns = keeps_one ? both_ns : 0;
    other->weight_ns = keeps_one ? 0 : both_ns;
    return keeps_one ? one : other;
}

/* Afterwards any two neighbours of one site weigh more than `grain_ns`. That leaves at most half of
 * NBP_IDLE_SAMPLES and one for each site, spread evenly over the whole run. */
static void thin(nbp_idle *idle) {
    int64_t grain_ns = idle->sampled_ns / (NBP_IDLE_SAMPLES / 4);
    sample *samples = idle->samples.items;
    nbp_map latest_of_site = {0};
    for (size_t at = 0; at < idle->samples.count && !idle->out_of_memory; at++) {
        sample *latest = &samples[at];
        size_t before = nbp_map_get(&latest_of_site, latest->site);
        if (before && samples[before - 1].weight_ns + latest->weight_ns <= grain_ns) {
            latest = join(idle, &samples[before - 1], latest);
        }
        idle->out_of_memory =
            !nbp_map_put(&latest_of_site, latest->site, (uint64_t)(latest - samples) + 1);
    }
    size_t kept = 0;
    for (size_t at = 0; at < idle->samples.count; at++) {
        if (samples[at].weight_ns) {
            samples[kept++] = samples[at];
        }
    }
    idle->samples.count = kept;
    if (2 * latest_of_site.count > NBP_IDLE_SAMPLES / 2) {
        idle->thinning_count = NBP_IDLE_SAMPLES / 2 + 2 * latest_of_site.count;
    }
    nbp_map_free(&latest_of_site);
}

/* The devices that recent work kept busy at `at_ns`. Forgets the work that was over by then. */
static uint64_t pass_recent_work(nbp_idle *idle, int64_t at_ns) {
    uint64_t busy_devices = 0;
    size_t kept = 0;
    for (size_t at = 0; at < idle->recent_work.count; at++) {
        work recent = idle->recent_work.items[at];
        if (recent.end_ns > at_ns) {
            busy_devices |= recent.start_ns <= at_ns ? recent.device_bit : 0;
            idle->recent_work.items[kept++] = recent;
        }
    }
    idle->recent_work.count = kept;
    return busy_devices;
}

void nbp_idle_add_sample(nbp_idle *idle, nbp_site site, int64_t at_ns, int64_t weight_ns) {
    pthread_mutex_lock(&idle->lock);
    if (idle->samples.count >= idle->thinning_count && !idle->out_of_memory) {
        thin(idle);
    }
    if (weight_ns > 0 && !idle->out_of_memory) {
        sample *added = nbp_array_push(&idle->samples);
        if (added) {
            *added = (sample){site, at_ns, weight_ns, pass_recent_work(idle, at_ns)};
        }
        idle->out_of_memory = !added;
        idle->sampled_ns += weight_ns;
        idle->latest_ns = at_ns;
    }
    pthread_mutex_unlock(&idle->lock);
}

static uint64_t bit_of(nbp_idle *idle, const void *device) {
    size_t at = 0;
    while (at < idle->device_count && at < MOST_DEVICES - 1 && idle->devices[at] != device) {
        at++;
    }
    if (at == idle->device_count) {
        idle->devices[idle->device_count++] = device;
    }
    return UINT64_C(1) << at;
}

static size_t first_sample_from(const nbp_idle *idle, int64_t start_ns) {
    size_t high = idle->samples.count, low = start_ns > idle->latest_ns ? high : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (idle->samples.items[middle].at_ns < start_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void nbp_idle_add_work(nbp_idle *idle, const void *device, int64_t start_ns, int64_t end_ns) {
    pthread_mutex_lock(&idle->lock);
    uint64_t device_bit = bit_of(idle, device);
    for (size_t at = first_sample_from(idle, start_ns);
         at < idle->samples.count && idle->samples.items[at].at_ns < end_ns; at++) {
        idle->samples.items[at].busy_devices |= device_bit;
    }
    if (end_ns > idle->latest_ns && idle->recent_work.count < MOST_RECENT_WORK) {
        work *recent = nbp_array_push(&idle->recent_work);
        if (recent) {
            *recent = (work){start_ns, end_ns, device_bit};
        }
        idle->out_of_memory |= !recent;
    }
    pthread_mutex_unlock(&idle->lock);
}

static bool add_time(nbp_idle_times *times, nbp_map *by_site, const sample *seen) {
    size_t found = nbp_map_get(by_site, seen->site);
    nbp_idle_time *time = found ? &times->items[found - 1] : nbp_array_push(times);
    if (time) {
        *time = (nbp_idle_time){seen->site, time->idle_ns + seen->weight_ns};
    }
    return time && (found || nbp_map_put(by_site, seen->site, times->count));
}

bool nbp_idle_sum(nbp_idle *idle, nbp_idle_times *times) {
    nbp_map by_site = {0};
    pthread_mutex_lock(&idle->lock);
    bool ok = idle->device_count && !idle->out_of_memory;
    for (size_t at = 0; ok && at < idle->samples.count; at++) {
        const sample *seen = &idle->samples.items[at];
        if ((size_t)__builtin_popcountll(seen->busy_devices) < idle->device_count) {
            ok = add_time(times, &by_site, seen);
        }
    }
    pthread_mutex_unlock(&idle->lock);
    nbp_map_free(&by_site);
    return ok;
}

size_t nbp_idle_sample_count(nbp_idle *idle) {
    pthread_mutex_lock(&idle->lock);
    size_t count = idle->samples.count;
    pthread_mutex_unlock(&idle->lock);
    return count;
}
