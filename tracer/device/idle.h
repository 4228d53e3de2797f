/* Where the cell's thread was while a device had none of the profile's work.
 *
 * A sample says where the thread was at one instant, and stands for the time around it. Work is
 * reported later, at times only when the profile ends, and then marks the samples whose instants it
 * covers. So it may come in any order, and overlaps count once.
 *
 * Memory is bounded by thinning: two samples of one site become one of them, chosen at random, with
 * the time of both. That keeps each site's time exact, and its idle share an unbiased estimate.
 *
 * Any thread, no GIL. It has its own lock. All times are on CLOCK_MONOTONIC. */
#ifndef NBP_TRACER_DEVICE_IDLE_H
#define NBP_TRACER_DEVICE_IDLE_H

#include "tracer/device/devices.h"

enum {
    NBP_IDLE_SAMPLES = 1 << 16 /* when they are thinned; later if the sites are very many */
};

typedef struct nbp_idle nbp_idle;

/* NULL when memory runs out. */
nbp_idle *nbp_idle_new(void);
void nbp_idle_destroy(nbp_idle **idle);

/* The thread was at `site` at `at_ns`, which stands for `weight_ns`. Samples come in order. */
void nbp_idle_add_sample(nbp_idle *idle, nbp_site site, int64_t at_ns, int64_t weight_ns);

/* `device` is any address that tells it from the others. */
void nbp_idle_add_work(nbp_idle *idle, const void *device, int64_t start_ns, int64_t end_ns);

/* Appends each site's sampled time in which at least one of the devices that got any work had none.
 * Returns false if there is no answer: no device got work, or memory ran out. */
bool nbp_idle_sum(nbp_idle *idle, nbp_idle_times *times);

/* How many samples it holds. */
size_t nbp_idle_sample_count(nbp_idle *idle);

#endif
