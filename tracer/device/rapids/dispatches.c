#include "tracer/device/rapids/dispatches.h"

#include "base/keyed.h"
#include "base/text.h"
#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_ENDED_CALLS = 4096,
    MAX_REASON_BYTES = 240
};

/* Reasons can quote the user's data, so both their length and their number are bounded. */
static void add_reason(nbp_dispatches *dispatches, nbp_dispatch_total *total, const char *reason) {
    size_t size_bytes = strcspn(reason, "\r\n");
    bool is_cut = size_bytes > MAX_REASON_BYTES;
    if (is_cut) {
        size_bytes = nbp_utf8_whole_bytes(reason, MAX_REASON_BYTES);
    }
    char line[MAX_REASON_BYTES + sizeof "..."];
    snprintf(line, sizeof line, "%.*s%s", (int)size_bytes, reason, is_cut ? "..." : "");
    for (size_t at = 0; at < NBP_MAX_REASONS; at++) {
        if (!total->reasons[at] && size_bytes) {
            total->reasons[at] = nbp_names_keep(&dispatches->names, line);
        }
        if (!total->reasons[at] || strcmp(total->reasons[at], line) == 0) {
            return;
        }
    }
    total->has_more_reasons = true;
}

/* Joins the older half in pairs, which blurs only where a very long call began. */
static void shorten(nbp_ended_calls *ended) {
    size_t kept = 0;
    for (size_t at = 0; at < ended->count; at++) {
        nbp_ended_call call = ended->items[at];
        if (at < ended->count / 2 && at % 2) {
            call.duration_ns += ended->items[--kept].duration_ns;
        }
        ended->items[kept++] = call;
    }
    ended->count = kept;
}

/* cuml.accel reports a call only at its end, so nesting is told from the times. */
static int64_t own_time_ns(nbp_ended_calls *ended, const nbp_dispatch *call) {
    int64_t own_ns = call->duration_ns, start_ns = call->end_ns - call->duration_ns;
    while (ended->count && ended->items[ended->count - 1].end_ns > start_ns) {
        own_ns -= ended->items[--ended->count].duration_ns;
    }
    if (ended->count == MAX_ENDED_CALLS) {
        shorten(ended);
    }
    nbp_ended_call *slot = nbp_array_push(ended);
    if (slot) {
        *slot = (nbp_ended_call){call->end_ns, call->duration_ns};
    }
    return own_ns > 0 ? own_ns : 0;
}

static bool add_to_line(nbp_dispatches *dispatches, const nbp_dispatch *call) {
    nbp_ended_calls *ended =
        nbp_keyed_item(&dispatches->threads, &dispatches->by_thread, call->thread);
    if (!ended) {
        return false;
    }
    int64_t own_ns = own_time_ns(ended, call);
    if (call->line_row == NBP_NONE) {
        return true;
    }
    nbp_line_dispatch_row *line =
        nbp_keyed_item(&dispatches->lines, &dispatches->by_line, (uint64_t)call->line_row);
    if (line) {
        line->line_row = call->line_row;
        *(call->accelerated ? &line->accelerated_ns : &line->fallback_ns) += own_ns;
    }
    return line;
}

void nbp_dispatches_add_sum(nbp_dispatches *dispatches, const nbp_dispatch *call, int64_t calls) {
    const char *name = nbp_names_keep(&dispatches->names, call->name);
    nbp_dispatch_total *total =
        name ? nbp_keyed_item(&dispatches->totals, &dispatches->by_name, (uintptr_t)name) : NULL;
    dispatches->out_of_memory |= !total;
    if (!total) {
        return;
    }
    total->row.name = name;
    if (call->accelerated) {
        total->row.accelerated_calls += calls;
        total->row.accelerated_ns += call->duration_ns;
    } else {
        total->row.fallback_calls += calls;
        total->row.fallback_ns += call->duration_ns;
        add_reason(dispatches, total, call->reason ? call->reason : "");
    }
}

void nbp_dispatches_add(nbp_dispatches *dispatches, const nbp_dispatch *call) {
    nbp_dispatches_add_sum(dispatches, call, 1);
    dispatches->out_of_memory |= !add_to_line(dispatches, call);
}

static const char *join_reasons(const nbp_dispatch_total *total, nbp_profile *profile) {
    nbp_text text = {0};
    for (size_t at = 0; at < NBP_MAX_REASONS && total->reasons[at]; at++) {
        nbp_text_format(&text, "%s%s", at ? "\n" : "", total->reasons[at]);
    }
    nbp_text_add(&text, total->has_more_reasons ? "\n(and other reasons)" : "");
    const char *reasons = nbp_profile_keep(profile, nbp_text_string(&text));
    nbp_text_free(&text);
    return reasons;
}

void nbp_dispatches_publish(const nbp_dispatches *dispatches, nbp_profile *profile) {
    for (size_t at = 0; at < dispatches->totals.count; at++) {
        const nbp_dispatch_total *total = &dispatches->totals.items[at];
        nbp_dispatch_row *row = nbp_profile_add(profile, dispatches);
        if (row) {
            *row = total->row;
            row->name = nbp_profile_keep(profile, row->name);
            row->reasons = join_reasons(total, profile);
        }
    }
    for (size_t at = 0; at < dispatches->lines.count; at++) {
        const nbp_line_dispatch_row *line = &dispatches->lines.items[at];
        bool is_known = (size_t)line->line_row < profile->lines.count;
        nbp_line_dispatch_row *row = is_known ? nbp_profile_add(profile, line_dispatches) : NULL;
        if (row) {
            *row = *line;
        }
    }
    if (dispatches->out_of_memory) {
        nbp_profile_note(profile, "Memory ran out, so some routed calls were not counted.");
    }
}

void nbp_dispatches_free(nbp_dispatches *dispatches) {
    for (size_t at = 0; at < dispatches->threads.count; at++) {
        nbp_array_free(&dispatches->threads.items[at]);
    }
    nbp_array_free(&dispatches->threads);
    nbp_array_free(&dispatches->totals);
    nbp_array_free(&dispatches->lines);
    nbp_map_free(&dispatches->by_name);
    nbp_map_free(&dispatches->by_line);
    nbp_map_free(&dispatches->by_thread);
    nbp_names_free(&dispatches->names);
    dispatches->out_of_memory = false;
}
