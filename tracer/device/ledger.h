/* What one back end measured in one recording, summed by site as it comes in.
 *
 * No lock and no GIL: the back end calls it under a lock of its own. It grows with the sites and
 * names seen, and with the timeline up to `max_events`. When memory runs out it says so in a note.
 */
#ifndef NBP_TRACER_DEVICE_LEDGER_H
#define NBP_TRACER_DEVICE_LEDGER_H

#include "tracer/device/idle.h"
#include "tracer/recording/clock.h"

typedef struct nbp_ledger nbp_ledger;
typedef struct nbp_ledger_device nbp_ledger_device;

typedef enum {
    NBP_WORK_KERNEL,
    NBP_WORK_COPY,
    NBP_WORK_FILL,
} nbp_work_kind;

/* Who launched some work. Without a timeline the track is NULL, and the time may be 0. */
typedef struct {
    nbp_site site;
    const char *track;
    int64_t host_ns;
} nbp_launch;

/* One finished piece of work. */
typedef struct {
    nbp_launch launch;
    const char *name; /* a literal, or from nbp_ledger_keep: names are compared by address */
    nbp_ledger_device *device;
    int64_t start_ns, end_ns; /* on the device's clock */
    nbp_work_kind kind;
    uint32_t queue;
} nbp_span;

/* `queue_noun` is the back end's word for a queue, for the timeline. NULL when memory runs out. */
nbp_ledger *nbp_ledger_new(const char *back_end, const char *queue_noun, nbp_device_host host,
                           int64_t max_events);
void nbp_ledger_destroy(nbp_ledger **ledger);

/* From now on, `idle` is told of each span, on the host's clock. */
void nbp_ledger_report_work_to(nbp_ledger *ledger, nbp_idle *idle);

/* Where the calling thread stands now. */
nbp_launch nbp_ledger_launch(const nbp_ledger *ledger);

/* The ledger's own copy of `string`. Never NULL. */
const char *nbp_ledger_keep(nbp_ledger *ledger, const char *string);

/* Says that there was a device to watch, so that no work means 0 rather than unknown. */
void nbp_ledger_mark_measured(nbp_ledger *ledger);

/* The device that was added under `key`, or NULL. */
nbp_ledger_device *nbp_ledger_find_device(const nbp_ledger *ledger, uint64_t key);

/* A second device of the same name gets a number. NULL when memory runs out. */
nbp_ledger_device *nbp_ledger_add_device(nbp_ledger *ledger, uint64_t key, const char *name);

/* For a back end that may not ask for a device's name where it first meets it. */
void nbp_ledger_rename_device(nbp_ledger *ledger, nbp_ledger_device *device, const char *name);

/* Says that the host's clock had reached `host_ns` by the time the device's read `device_ns`. The
 * tightest such pair puts the device's work on the timeline, and the tightest recent one sets it
 * against the samples. With none, the clocks are one. */
void nbp_ledger_align(nbp_ledger_device *device, int64_t host_ns, int64_t device_ns);

void nbp_ledger_add_span(nbp_ledger *ledger, const nbp_span *span);
void nbp_ledger_add_wait(nbp_ledger *ledger, nbp_site site, int64_t wait_ns);

/* Counts work that was not measured because `max_device_records` were already pending. */
void nbp_ledger_drop(nbp_ledger *ledger, int64_t count);

void nbp_ledger_note(nbp_ledger *ledger, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds everything to `totals` and `profile`, as nbp_devices_publish describes. */
void nbp_ledger_publish(nbp_ledger *ledger, int64_t start_monotonic_ns, nbp_device_totals *totals,
                        nbp_profile *profile);

#endif
