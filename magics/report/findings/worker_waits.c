#include "magics/report/findings/worker_waits.h"

#include <stdlib.h>

#include "base/keyed.h"
#include "magics/report/format/locations.h"
#include "magics/report/format/units.h"
#include "magics/report/writers/writer.h"
#include "tracer/profile/line_index.h"

const nbp_frame_row *nbp_waiter_of(const nbp_profile *profile, const nbp_frame_row *frame) {
    while (frame && frame->in_worker > 0) {
        frame = frame->parent >= 0 ? &profile->frames.items[frame->parent] : NULL;
    }
    return frame;
}

static uint64_t key_of(const nbp_frame_row *frame) {
    return frame ? nbp_line_key(frame->file, frame->line) : 0;
}

static int64_t ns_if(const nbp_moment_row *moment, const char *activity) {
    return moment->activity && strcmp(moment->activity, activity) == 0 ? moment->ns : 0;
}

static void add_moment(nbp_line_wait *wait, const nbp_moment_row *moment) {
    wait->ns = nbp_plus(wait->ns, moment->ns);
    wait->starting_ns = nbp_plus(wait->starting_ns, ns_if(moment, "start"));
    wait->pickling_ns = nbp_plus(wait->pickling_ns, ns_if(moment, "pickle"));
    wait->straggling_ns = nbp_plus(wait->straggling_ns, ns_if(moment, "straggler"));
    wait->workers = nbp_larger(wait->workers, moment->workers);
    wait->worker_ns = nbp_plus(wait->worker_ns, moment->worker_ns);
}

static int longest_first(const void *left, const void *right) {
    const nbp_line_wait *one = left, *other = right;
    return (one->ns < other->ns) - (one->ns > other->ns);
}

bool nbp_line_waits_build(nbp_line_waits *waits, const nbp_profile *profile) {
    nbp_map by_waiter = {0}, line_ns = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        if (moment->ns <= 0 || strcmp(moment->cause, "workers") != 0) {
            continue;
        }
        const nbp_frame_row *frame =
                                moment->frame >= 0 ? &profile->frames.items[moment->frame] : NULL,
                            *waiter = nbp_waiter_of(profile, frame);
        nbp_line_wait *wait = nbp_keyed_item(waits, &by_waiter, key_of(waiter));
        if (!(ok = wait)) {
            break;
        }
        wait->waiter = waiter;
        add_moment(wait, moment);
        uint64_t key =
            nbp_map_mix(key_of(waiter), frame != waiter ? key_of(frame) : (uintptr_t)moment->task);
        int64_t ns = nbp_plus((int64_t)nbp_map_get(&line_ns, key), moment->ns);
        ok = nbp_map_put(&line_ns, key, (uint64_t)ns);
        if (frame != waiter && ns > wait->hottest_ns) {
            wait->hottest = frame;
            wait->hottest_ns = ns;
        } else if (frame == waiter && moment->task && ns > wait->task_ns) {
            wait->task = moment->task;
            wait->task_ns = ns;
        }
    }
    if (waits->count) {
        qsort(waits->items, waits->count, sizeof *waits->items, longest_first);
    }
    nbp_map_free(&by_waiter);
    nbp_map_free(&line_ns);
    return ok;
}

const nbp_line_wait *nbp_line_wait_of(const nbp_line_waits *waits, const nbp_profile *profile,
                                      const nbp_frame_row *frame) {
    uint64_t key = key_of(nbp_waiter_of(profile, frame));
    for (size_t at = 0; at < waits->count; at++) {
        if (key_of(waits->items[at].waiter) == key) {
            return &waits->items[at];
        }
    }
    return waits->count ? waits->items : NULL;
}

static void add_part(nbp_text *text, const char *before, int64_t ns, const nbp_line_wait *wait,
                     const char *after) {
    if (ns > wait->ns / 7) {
        nbp_text_format(text, " %s %s of the wait%s.", before, nbp_as_share(ns, wait->ns).text,
                        after);
    }
}

void nbp_describe_line_wait(nbp_text *text, const nbp_line_wait *wait) {
    if (wait->workers > 0) {
        int64_t each_ns = wait->worker_ns / wait->workers;
        nbp_text_format(text, " %s worker%s %s busy.", nbp_as_count(wait->workers).text,
                        wait->workers == 1 ? " was" : "s were",
                        nbp_as_share(each_ns < wait->ns ? each_ns : wait->ns, wait->ns).text);
    }
    if (wait->task_ns > nbp_larger(wait->ns / 10, wait->hottest_ns)) {
        nbp_text_format(text, " " NBP_CODE("%s") " took %s of the wait.",
                        nbp_short_name(wait->task).text,
                        nbp_as_share(wait->task_ns, wait->ns).text);
    }
    add_part(text, "Starting workers took", wait->starting_ns, wait, "");
    add_part(text, "Pickling and sending took", wait->pickling_ns, wait, "");
    add_part(text, "For", wait->straggling_ns, wait, ", one worker ran alone");
}
