#include "tracer/device/ledger.h"

#include "base/text.h"
#include "tracer/device/busy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    NS_PER_DRIFTED_NS = 2000 /* NTP may slew the host's clock by one part in this many */
};

struct nbp_ledger_device {
    uint64_t key;
    const char *model, *name;
    nbp_busy busy;
    bool worked, aligned;
    int64_t host_minus_device_ns;
    struct {
        int64_t host_ns, host_minus_device_ns;
    } recent; /* the pair that is tightest now, if the clocks drift apart */
};

struct nbp_ledger {
    const char *back_end, *queue_noun;
    nbp_device_host host;
    nbp_idle *idle; /* may be NULL */
    int64_t max_events, dropped_events, dropped_records;
    bool measured, out_of_memory;
    nbp_names names;
    NBP_ARRAY(const char *) notes;
    NBP_ARRAY(nbp_ledger_device *) devices;
    NBP_ARRAY(nbp_device_work) work;
    NBP_ARRAY(nbp_device_wait) waits;
    NBP_ARRAY(nbp_span) timeline;
    nbp_map work_by_hash, wait_by_site; /* to an index, plus one */
};

static const char *const kind_names[] = {"kernel", "copy", "fill"};

nbp_ledger *nbp_ledger_new(const char *back_end, const char *queue_noun, nbp_device_host host,
                           int64_t max_events) {
    nbp_ledger *ledger = malloc(sizeof *ledger);
    if (ledger) {
        *ledger = (nbp_ledger){
            .back_end = back_end, .queue_noun = queue_noun, .host = host, .max_events = max_events};
    }
    return ledger;
}

void nbp_ledger_destroy(nbp_ledger **owner) {
    nbp_ledger *ledger = *owner;
    if (!ledger) {
        return;
    }
    for (size_t at = 0; at < ledger->devices.count; at++) {
        nbp_busy_free(&ledger->devices.items[at]->busy);
        free(ledger->devices.items[at]);
    }
    nbp_array_free(&ledger->devices);
    nbp_array_free(&ledger->notes);
    nbp_array_free(&ledger->work);
    nbp_array_free(&ledger->waits);
    nbp_array_free(&ledger->timeline);
    nbp_map_free(&ledger->work_by_hash);
    nbp_map_free(&ledger->wait_by_site);
    nbp_names_free(&ledger->names);
    free(ledger);
    *owner = NULL;
}

void nbp_ledger_report_work_to(nbp_ledger *ledger, nbp_idle *idle) {
    ledger->idle = idle;
}

nbp_launch nbp_ledger_launch(const nbp_ledger *ledger) {
    nbp_launch launch = {.site = ledger->host.current_site(ledger->host.context)};
    if (ledger->max_events) {
        launch.track = ledger->host.current_track(ledger->host.context);
        launch.host_ns = nbp_monotonic_ns();
    }
    return launch;
}

const char *nbp_ledger_keep(nbp_ledger *ledger, const char *string) {
    const char *kept = nbp_names_keep(&ledger->names, string);
    ledger->out_of_memory |= !kept;
    return kept ? kept : "?";
}

void nbp_ledger_mark_measured(nbp_ledger *ledger) {
    ledger->measured = true;
}

nbp_ledger_device *nbp_ledger_find_device(const nbp_ledger *ledger, uint64_t key) {
    for (size_t at = 0; at < ledger->devices.count; at++) {
        if (ledger->devices.items[at]->key == key) {
            return ledger->devices.items[at];
        }
    }
    return NULL;
}

nbp_ledger_device *nbp_ledger_add_device(nbp_ledger *ledger, uint64_t key, const char *name) {
    const char *model = nbp_ledger_keep(ledger, name);
    int number = 1;
    for (size_t at = 0; at < ledger->devices.count; at++) {
        number += ledger->devices.items[at]->model == model;
    }
    nbp_ledger_device *device = malloc(sizeof *device);
    nbp_ledger_device **slot = device ? nbp_array_push(&ledger->devices) : NULL;
    if (!slot) {
        free(device);
        ledger->out_of_memory = true;
        return NULL;
    }
    *device = (nbp_ledger_device){.key = key, .model = model, .name = model};
    if (number > 1) {
        char numbered[320];
        snprintf(numbered, sizeof numbered, "%s #%d", name, number);
        device->name = nbp_ledger_keep(ledger, numbered);
    }
    return *slot = device;
}

void nbp_ledger_rename_device(nbp_ledger *ledger, nbp_ledger_device *device, const char *name) {
    const char *kept = nbp_ledger_keep(ledger, name);
    for (size_t at = 0; at < ledger->work.count; at++) {
        if (ledger->work.items[at].device == device->name) {
            ledger->work.items[at].device = kept;
        }
    }
    device->name = kept;
}

void nbp_ledger_align(nbp_ledger_device *device, int64_t host_ns, int64_t device_ns) {
    int64_t drift_ns = llabs(host_ns - device->recent.host_ns) / NS_PER_DRIFTED_NS;
    if (!device->aligned || host_ns - device_ns > device->recent.host_minus_device_ns - drift_ns) {
        device->recent.host_ns = host_ns;
        device->recent.host_minus_device_ns = host_ns - device_ns;
    }
    if (!device->aligned || host_ns - device_ns > device->host_minus_device_ns) {
        device->host_minus_device_ns = host_ns - device_ns;
        device->aligned = true;
    }
}

static nbp_device_work *work_row(nbp_ledger *ledger, const nbp_span *span) {
    nbp_device_work wanted = {.site = span->launch.site,
                              .name = span->name,
                              .kind = kind_names[span->kind],
                              .device = span->device->name};
    uint64_t key = wanted.site * UINT64_C(0x100000001b3) + (uintptr_t)wanted.name;
    /* Rows with one hash take neighbouring keys. */
    for (uint64_t found; (found = nbp_map_get(&ledger->work_by_hash, key)); key++) {
        nbp_device_work *row = &ledger->work.items[found - 1];
        if (row->site == wanted.site && row->name == wanted.name && row->kind == wanted.kind &&
            row->device == wanted.device) {
            return row;
        }
    }
    nbp_device_work *row = nbp_array_push(&ledger->work);
    if (row) {
        *row = wanted;
        ledger->out_of_memory |= !nbp_map_put(&ledger->work_by_hash, key, ledger->work.count);
    }
    return row;
}

void nbp_ledger_add_span(nbp_ledger *ledger, const nbp_span *span) {
    nbp_device_work *row = span->device ? work_row(ledger, span) : NULL;
    if (!row) {
        ledger->out_of_memory = true;
        return;
    }
    row->count++;
    row->device_ns += span->end_ns - span->start_ns;
    span->device->worked = true;
    ledger->out_of_memory |= !nbp_busy_add(&span->device->busy, span->start_ns, span->end_ns);
    if (ledger->idle) {
        int64_t shift_ns = span->device->recent.host_minus_device_ns;
        nbp_idle_add_work(ledger->idle, span->device, span->start_ns + shift_ns,
                          span->end_ns + shift_ns);
    }
    if (ledger->max_events) {
        bool has_room = (int64_t)ledger->timeline.count < ledger->max_events;
        nbp_span *event = has_room ? nbp_array_push(&ledger->timeline) : NULL;
        if (event) {
            *event = *span;
        }
        ledger->dropped_events += !event;
    }
}

void nbp_ledger_add_wait(nbp_ledger *ledger, nbp_site site, int64_t wait_ns) {
    uint64_t found = nbp_map_get(&ledger->wait_by_site, site);
    nbp_device_wait *row = found ? &ledger->waits.items[found - 1] : nbp_array_push(&ledger->waits);
    if (row) {
        row->site = site;
        row->wait_ns += wait_ns;
    }
    ledger->out_of_memory |=
        !row || (!found && !nbp_map_put(&ledger->wait_by_site, site, ledger->waits.count));
}

void nbp_ledger_drop(nbp_ledger *ledger, int64_t count) {
    ledger->dropped_records += count;
}

void nbp_ledger_note(nbp_ledger *ledger, const char *format, ...) {
    nbp_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    nbp_text_vformat(&text, format, arguments);
    va_end(arguments);
    const char *note = nbp_ledger_keep(ledger, nbp_text_string(&text));
    nbp_text_free(&text);
    for (size_t at = 0; at < ledger->notes.count; at++) {
        if (ledger->notes.items[at] == note) {
            return;
        }
    }
    const char **slot = nbp_array_push(&ledger->notes);
    if (slot) {
        *slot = note;
    }
    ledger->out_of_memory |= !slot;
}

static void publish_totals(nbp_ledger *ledger, nbp_device_totals *totals, nbp_profile *profile) {
    totals->measured |= ledger->measured || ledger->work.count;
    for (size_t at = 0; at < ledger->work.count; at++) {
        nbp_device_work *row = nbp_array_push(&totals->work);
        if (row) {
            *row = ledger->work.items[at];
            row->name = nbp_profile_keep(profile, row->name);
            row->kind = nbp_profile_keep(profile, row->kind);
            row->device = nbp_profile_keep(profile, row->device);
        }
        ledger->out_of_memory |= !row;
    }
    for (size_t at = 0; at < ledger->waits.count; at++) {
        nbp_device_wait *row = nbp_array_push(&totals->waits);
        if (row) {
            *row = ledger->waits.items[at];
        }
        ledger->out_of_memory |= !row;
    }
}

static void publish_devices(nbp_ledger *ledger, nbp_profile *profile) {
    for (size_t at = 0; at < ledger->devices.count; at++) {
        nbp_ledger_device *device = ledger->devices.items[at];
        nbp_device_row *row = device->worked ? nbp_profile_add(profile, devices) : NULL;
        if (row) {
            row->name = nbp_profile_keep(profile, device->name);
            row->back_end = nbp_profile_keep(profile, ledger->back_end);
            row->busy_ns = nbp_busy_total_ns(&device->busy);
        }
    }
}

static int64_t since(int64_t start_ns, int64_t host_ns) {
    return host_ns > start_ns ? host_ns - start_ns : 0;
}

static void publish_timeline(nbp_ledger *ledger, int64_t start_ns, nbp_profile *profile) {
    for (size_t at = 0; at < ledger->timeline.count; at++) {
        const nbp_span *span = &ledger->timeline.items[at];
        nbp_event_row *row = nbp_profile_add(profile, events);
        if (!row) {
            return;
        }
        char track[384];
        snprintf(track, sizeof track, "%s, %s %" PRIu32, span->device->name, ledger->queue_noun,
                 span->queue);
        *row = (nbp_event_row){
            .name = nbp_profile_keep(profile, span->name),
            .kind = nbp_profile_keep(profile, kind_names[span->kind]),
            .track = nbp_profile_keep(profile, track),
            .pid = NBP_NONE,
            .start_ns = since(start_ns, span->start_ns + span->device->host_minus_device_ns),
            .duration_ns = span->end_ns - span->start_ns,
            .launch_track = nbp_profile_keep(profile, span->launch.track),
            .launch_ns = since(start_ns, span->launch.host_ns),
        };
    }
}

static void publish_notes(const nbp_ledger *ledger, nbp_profile *profile) {
    for (size_t at = 0; at < ledger->notes.count; at++) {
        nbp_profile_note(profile, "%s", ledger->notes.items[at]);
    }
    if (ledger->dropped_records) {
        nbp_profile_note(profile,
                         "%" PRId64 " %s records were dropped, so device times are too low. "
                         "Raise the limit with --set max_device_records=N.",
                         ledger->dropped_records, ledger->back_end);
    }
    if (ledger->dropped_events) {
        nbp_profile_note(profile,
                         "%" PRId64 " %s events were dropped from the timeline; the totals "
                         "include them. Raise the limit with --set max_events=N.",
                         ledger->dropped_events, ledger->back_end);
    }
    if (ledger->out_of_memory) {
        nbp_profile_note(profile, "Memory ran out, so some %s work was not measured.",
                         ledger->back_end);
    }
}

void nbp_ledger_publish(nbp_ledger *ledger, int64_t start_monotonic_ns, nbp_device_totals *totals,
                        nbp_profile *profile) {
    publish_totals(ledger, totals, profile);
    publish_devices(ledger, profile);
    publish_timeline(ledger, start_monotonic_ns, profile);
    publish_notes(ledger, profile);
}
