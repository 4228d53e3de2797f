/* The call tree: as a flame graph in HTML, and everywhere as its hottest path. */
#include <stdlib.h>

#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/views/parts.h"
#include "magics/report/writers/chart.h"

enum {
    MOST_FRAMES = 250,
    MOST_FRAMES_WITH_LAYERS = 80, /* which need the room more */
    PATH_HEAD = 4,                /* the calls that a long path keeps at each end */
    PATH_TAIL = 2,
};

/* The call paths that differ only in their calling lines. Frame 0 holds the roots. */
typedef struct {
    size_t parent, depth;
    size_t hottest_child; /* 0 for none */
    const nbp_function_row *function;
    int64_t total_ns, children_ns;
    int64_t own_ns; /* the part of total_ns that is under the user's own code */
    bool is_under_own_code;
    int64_t next_child_ns; /* where the next child starts in the graph */
} frame;

/* Returns how many frames there are, or 0 when memory runs out. */
static size_t merge_paths(const nbp_profile *profile, frame *frames, size_t *frame_of_path) {
    nbp_map seen = {0};
    size_t count = 1;
    for (size_t at = 0; count && at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        size_t parent = path->parent < 0 ? 0 : frame_of_path[path->parent];
        const nbp_function_row *function = &profile->functions.items[path->function];
        if (function == frames[parent].function && nbp_is_top_level(function)) {
            frame_of_path[at] = parent; /* the body of a magic below ours, such as %%time */
            continue;
        }
        uint64_t key = nbp_map_pair((uint32_t)parent, (uint32_t)path->function);
        size_t found = nbp_map_get(&seen, key);
        if (!found) {
            found = count;
            frames[found] =
                (frame){.parent = parent, .depth = frames[parent].depth + 1, .function = function};
            frames[found].is_under_own_code =
                frames[parent].is_under_own_code || function->is_own > 0;
            count = nbp_map_put(&seen, key, found) ? count + 1 : 0;
        }
        frames[found].total_ns = nbp_plus(frames[found].total_ns, path->total_ns);
        frame_of_path[at] = found;
    }
    nbp_map_free(&seen);
    return count;
}

/* No frame may be narrower than its children, whatever rounding did to their times. */
static void widen_parents(frame *frames, size_t count) {
    for (size_t at = count - 1; at > 0; at--) {
        frame *child = &frames[at], *parent = &frames[child->parent];
        child->total_ns = nbp_larger(child->total_ns, child->children_ns);
        parent->children_ns = nbp_plus(parent->children_ns, child->total_ns);
        child->own_ns = child->is_under_own_code ? child->total_ns : child->own_ns;
        parent->own_ns = nbp_plus(parent->own_ns, child->own_ns);
    }
    frames[0].total_ns = frames[0].children_ns;
}

static int64_t heat(const frame *each, bool own_only) {
    return own_only ? each->own_ns : each->total_ns;
}

/* Links each frame to its hottest child, and returns the last frame of the hottest path. */
static size_t find_hottest_path(frame *frames, size_t count, bool own_only) {
    for (size_t at = count - 1; at > 0; at--) {
        size_t *hottest = &frames[frames[at].parent].hottest_child;
        if (!*hottest || heat(&frames[at], own_only) >= heat(&frames[*hottest], own_only)) {
            *hottest = at;
        }
    }
    size_t last = 0;
    while (frames[last].hottest_child &&
           heat(&frames[frames[last].hottest_child], own_only) > heat(frames, own_only) / 10) {
        last = frames[last].hottest_child;
    }
    return last;
}

static void say_hottest_path(nbp_writer *writer, const frame *frames, size_t last) {
    size_t length = frames[last].depth;
    if (length < 2) {
        return;
    }
    nbp_text sentence = {0};
    nbp_text_add(&sentence, "Hottest path: ");
    for (size_t at = frames[0].hottest_child, depth = 1; depth <= length; depth++) {
        if (depth <= PATH_HEAD || depth + PATH_TAIL > length ||
            length == PATH_HEAD + PATH_TAIL + 1) {
            nbp_text_format(&sentence, "%s%s", depth > 1 ? " → " : "",
                            nbp_short_name(frames[at].function->name).text);
        } else if (depth == PATH_HEAD + 1) {
            nbp_text_add(&sentence, " → " NBP_ELLIPSIS);
        }
        at = frames[at].hottest_child;
    }
    nbp_text_format(&sentence, " (%s).", nbp_as_time(frames[last].total_ns).text);
    nbp_say_text(writer, NBP_SAY_FACT, &sentence);
}

/* The widest frames, from left to right. A parent is as wide as any child, and ranks before it. */
static void draw(nbp_writer *writer, frame *frames, size_t count, size_t most_frames) {
    nbp_ranked *widest = nbp_scratch(writer, count, sizeof *widest);
    if (!widest) {
        return;
    }
    for (size_t at = 1; at < count; at++) {
        widest[at - 1] = (nbp_ranked){.key = frames[at].total_ns, .index = at};
    }
    nbp_rank(widest, count - 1);
    nbp_chart chart = {.length_ns = frames[0].children_ns};
    size_t most = nbp_fewer(count - 1, nbp_fewer(most_frames, writer->max_rows)), drawn = 0;
    for (; drawn < most && widest[drawn].key > chart.length_ns / 2000; drawn++) {
        frame *next = &frames[widest[drawn].index], *parent = &frames[next->parent];
        next->next_child_ns = parent->next_child_ns;
        parent->next_child_ns = nbp_plus(parent->next_child_ns, next->total_ns);
        nbp_chart_add(&chart, next->depth - 1, next->next_child_ns, next->total_ns,
                      next->function->is_own > 0 ? NBP_SPAN_OWN : NBP_SPAN_LIBRARY,
                      next->function->name);
    }
    nbp_write_chart(writer, &chart, "flame", "Flame graph",
                    drawn == count - 1 ? "Your code is in bold."
                                       : "Your code is in bold. The shortest calls are left out; "
                                         "the speedscope export has them all.");
    free(widest);
}

void nbp_write_flame_graph(nbp_writer *writer, const nbp_totals *totals) {
    size_t path_count = totals->profile->call_paths.count;
    frame *frames = nbp_scratch(writer, path_count + 1, sizeof *frames);
    size_t *frame_of_path = nbp_scratch(writer, path_count, sizeof *frame_of_path);
    size_t count =
        frames && frame_of_path ? merge_paths(totals->profile, frames, frame_of_path) : 0;
    writer->out->failed |= !count;
    if (count > 2) {
        widen_parents(frames, count);
        bool own_only = nbp_own_code_explains(totals, frames[0].own_ns);
        say_hottest_path(writer, frames, find_hottest_path(frames, count, own_only));
        if (nbp_writes_html(writer)) {
            draw(writer, frames, count,
                 totals->profile->layers.count ? MOST_FRAMES_WITH_LAYERS : MOST_FRAMES);
        }
    }
    free(frames);
    free(frame_of_path);
}
