/* The recorded timeline: a track for each thread and each device queue, with calls nested. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "magics/report/views/parts.h"
#include "magics/report/writers/chart.h"

enum {
    MOST_TRACKS = 12, /* of the host, and as many of devices */
    MOST_LEVELS = 6,
    MOST_SPANS = 500,
    FINEST_GRAIN = 2000, /* a span under this fraction of the whole may join its neighbours */
};

typedef struct {
    const nbp_event_row *event;
    int64_t rank;     /* NBP_NONE outside a merged profile */
    int64_t start_ns; /* on the clock that the ranks share */
} item;

/* Neighbours on one level that are each too short to draw. */
typedef struct {
    const nbp_event_row *first;
    int64_t start_ns, end_ns, count;
} crowd;

typedef struct {
    nbp_chart *chart; /* NULL while spans are only counted */
    int64_t grain_ns;
    size_t row, spans;
    bool left_out;
} drawing;

static nbp_span_kind kind_of(const nbp_event_row *event) {
    return !event->kind || strcmp(event->kind, "call") == 0 ? NBP_SPAN_CALL
           : strcmp(event->kind, "layer") == 0              ? NBP_SPAN_LAYER
                                                            : NBP_SPAN_DEVICE;
}

static int compare_tracks(const item *one, const item *other) {
    int order =
        (kind_of(one->event) == NBP_SPAN_DEVICE) - (kind_of(other->event) == NBP_SPAN_DEVICE);
    order = order ? order : (one->rank > other->rank) - (one->rank < other->rank);
    int64_t pid = one->event->pid, other_pid = other->event->pid;
    order = order ? order : (pid > other_pid) - (pid < other_pid);
    const char *track = one->event->track, *other_track = other->event->track;
    return order || track == other_track
               ? order
               : strverscmp(track ? track : "", other_track ? other_track : "");
}

static int compare(const void *left, const void *right) {
    const item *one = left, *other = right;
    int order = compare_tracks(one, other);
    order = order ? order : (one->start_ns > other->start_ns) - (one->start_ns < other->start_ns);
    int64_t one_ns = one->event->duration_ns, other_ns = other->event->duration_ns;
    return order ? order : (one_ns < other_ns) - (one_ns > other_ns);
}

static void draw_crowd(drawing *to, size_t level, crowd *spans) {
    to->spans += spans->count > 0;
    if (to->chart && spans->count) {
        char name[64];
        nbp_span_kind kind = kind_of(spans->first);
        snprintf(name, sizeof name, "%s short %s", nbp_as_count(spans->count).text,
                 kind == NBP_SPAN_DEVICE ? "operations" : "calls");
        nbp_chart_add(to->chart, to->row + level, spans->start_ns, spans->end_ns - spans->start_ns,
                      spans->count > 1 ? NBP_SPAN_CROWD : kind,
                      spans->count > 1 ? name : spans->first->name);
    }
    spans->count = 0;
}

static void draw_track(drawing *to, const item *items, size_t count) {
    if (to->chart) {
        char name[256];
        int size = items->rank < 0
                       ? 0
                       : snprintf(name, sizeof name, "Rank %lld: ", (long long)items->rank);
        if (items->event->pid != NBP_NONE) {
            size += snprintf(name + size, sizeof name - (size_t)size,
                             "Process %lld: ", (long long)items->event->pid);
        }
        snprintf(name + size, sizeof name - (size_t)size, "%s: %s",
                 kind_of(items->event) == NBP_SPAN_DEVICE ? "Device" : "Host",
                 items->event->track ? items->event->track : "");
        nbp_chart_add(to->chart, to->row, 0, 0, NBP_SPAN_TRACK, name);
    }
    to->row++;
    int64_t ends_ns[MOST_LEVELS];
    crowd crowds[MOST_LEVELS] = {0};
    size_t level = 0, levels = 0;
    for (const item *next = items; next < items + count; next++) {
        while (level && ends_ns[level - 1] <= next->start_ns) {
            level--;
        }
        if (level == MOST_LEVELS) {
            to->left_out = true;
            continue;
        }
        int64_t end_ns = ends_ns[level] = nbp_plus(next->start_ns, next->event->duration_ns);
        bool is_short = next->event->duration_ns < to->grain_ns;
        crowd *spans = &crowds[level];
        if (!is_short || next->start_ns - spans->end_ns > to->grain_ns) {
            draw_crowd(to, level, spans);
        }
        *spans = spans->count ? (crowd){spans->first, spans->start_ns, end_ns, spans->count + 1}
                              : (crowd){next->event, next->start_ns, end_ns, 1};
        if (!is_short) {
            draw_crowd(to, level, spans);
        }
        level++;
        levels = level > levels ? level : levels;
    }
    for (level = 0; level < levels; level++) {
        draw_crowd(to, level, &crowds[level]);
    }
    to->row += levels;
}

static drawing draw(nbp_chart *chart, int64_t grain_ns, const item *items, size_t count) {
    drawing to = {.chart = chart, .grain_ns = grain_ns};
    size_t tracks[2] = {0};
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !compare_tracks(&items[first], &items[end]);) {
            end++;
        }
        if (tracks[kind_of(items[first].event) == NBP_SPAN_DEVICE]++ < MOST_TRACKS) {
            draw_track(&to, items + first, end - first);
        } else {
            to.left_out = true;
        }
    }
    return to;
}

static void write_items(nbp_writer *writer, item *items, size_t count) {
    nbp_chart chart = {0};
    for (size_t at = 0; at < count; at++) {
        chart.length_ns =
            nbp_larger(chart.length_ns, nbp_plus(items[at].start_ns, items[at].event->duration_ns));
    }
    qsort(items, count, sizeof *items, compare);
    int64_t grain_ns = chart.length_ns / FINEST_GRAIN + 1;
    while (grain_ns <= chart.length_ns / 2 &&
           draw(NULL, grain_ns, items, count).spans > nbp_fewer(MOST_SPANS, writer->max_rows)) {
        grain_ns *= 2;
    }
    bool left_out = draw(&chart, grain_ns, items, count).left_out;
    nbp_write_chart(writer, &chart, "timeline", "Timeline",
                    left_out ? "Deeper calls or further tracks are left out; the Chrome trace "
                               "export has them all."
                             : "");
}

void nbp_write_timeline(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *whole = totals->profile;
    bool is_merged = whole->per_rank.count > 0;
    const nbp_profile *const *ranks =
        is_merged ? (const nbp_profile *const *)whole->per_rank.items : &whole;
    size_t rank_count = is_merged ? nbp_fewer(whole->per_rank.count, MOST_TRACKS + 1) : 1,
           count = 0;
    int64_t first_start_ns = INT64_MAX;
    for (size_t rank = 0; rank < rank_count; rank++) {
        count += ranks[rank]->events.count;
        if (ranks[rank]->start_unix_ns < first_start_ns) {
            first_start_ns = ranks[rank]->start_unix_ns;
        }
    }
    item *items =
        count && nbp_writes_html(writer) ? nbp_scratch(writer, count, sizeof *items) : NULL;
    item *next = items;
    for (size_t rank = 0; items && rank < rank_count; rank++) {
        int64_t offset_ns = nbp_minus(ranks[rank]->start_unix_ns, first_start_ns);
        for (size_t at = 0; at < ranks[rank]->events.count; at++) {
            const nbp_event_row *event = &ranks[rank]->events.items[at];
            *next++ = (item){event, is_merged ? ranks[rank]->rank : NBP_NONE,
                             nbp_plus(offset_ns, event->start_ns)};
        }
    }
    if (items) {
        write_items(writer, items, count);
    }
    free(items);
}
