/* The call tree as a flame graph, and another for the workers. Only HTML has it. */
#include <stdlib.h>

#include "magics/report/format/ranking.h"
#include "magics/report/views/parts.h"
#include "magics/report/writers/chart.h"

enum {
    MOST_FRAMES = 250,
    FEWER_FRAMES = 80, /* for workers, and beside layers, which need the room more */
};

/* The call paths that differ only in their calling lines. Frame 0 holds the roots. */
typedef struct {
    size_t parent, depth;
    const nbp_function_row *function;
    int64_t total_ns, children_ns;
    int64_t next_child_ns; /* where the next child starts in the graph */
} frame;

/* Returns how many frames there are, or 0 when memory runs out. */
static size_t merge_paths(const nbp_totals *totals, bool of_workers, frame *frames,
                          size_t *frame_of_path) {
    const nbp_profile *profile = totals->profile;
    nbp_map seen = {0};
    size_t count = 1;
    for (size_t at = 0; count && at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        if (totals->calls.paths[at].is_idle || nbp_is_of_worker(path) != of_workers) {
            continue;
        }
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
            count = nbp_map_put(&seen, key, found) ? count + 1 : 0;
        }
        frames[found].total_ns = nbp_plus(
            frames[found].total_ns, of_workers ? path->total_ns : totals->calls.paths[at].total_ns);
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
    }
    frames[0].total_ns = frames[0].children_ns;
}

/* A native name without its namespaces, which would fill a narrow frame. A class stays, as in
 * "Table::insert", and so does the function that holds a closure. */
static const char *label_of(const nbp_function_row *function) {
    const char *label = function->name;
    for (const char *joint; label && (joint = strstr(label, "::")); label = joint + 2) {
        bool is_last = !strstr(joint + 2, "::");
        if (strcspn(label, "<{") < (size_t)(joint - label) || joint[2] == '{' ||
            (is_last && *label >= 'A' && *label <= 'Z')) {
            break;
        }
    }
    return label;
}

/* The widest frames, from left to right. A parent is as wide as any child, and ranks before it. */
static void draw(nbp_writer *writer, frame *frames, size_t count, size_t most_frames,
                 const char *title) {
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
                      label_of(next->function));
    }
    nbp_write_chart(writer, &chart, "flame", title,
                    drawn == count - 1 ? "Your code is in bold."
                                       : "Your code is in bold. The shortest calls are left out; "
                                         "the speedscope export has them all.");
    free(widest);
}

static void write_graph(nbp_writer *writer, const nbp_totals *totals, bool of_workers) {
    size_t path_count = totals->profile->call_paths.count;
    frame *frames = nbp_scratch(writer, path_count + 1, sizeof *frames);
    size_t *frame_of_path = nbp_scratch(writer, path_count, sizeof *frame_of_path);
    size_t count =
        frames && frame_of_path ? merge_paths(totals, of_workers, frames, frame_of_path) : 0;
    writer->out->failed |= !count;
    if (count > 1) {
        widen_parents(frames, count);
    }
    if (of_workers ? count > 1 && frames[0].total_ns > totals->run_ns / 20 : count > 2) {
        draw(writer, frames, count,
             of_workers || totals->profile->layers.count ? FEWER_FRAMES : MOST_FRAMES,
             of_workers ? "Flame graph of the workers, summed over them" : "Flame graph");
    }
    free(frames);
    free(frame_of_path);
}

void nbp_write_flame_graph(nbp_writer *writer, const nbp_totals *totals) {
    if (nbp_writes_html(writer)) {
        write_graph(writer, totals, false);
        write_graph(writer, totals, true);
    }
}
