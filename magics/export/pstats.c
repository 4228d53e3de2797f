/* What cProfile dumps and pstats loads: a dict in Python's marshal format, from (file, line, name)
 * to (calls without recursion, calls, self seconds, total seconds, callers). A caller's tuple has
 * its two counts the other way round, and there a call is recursive only if a call from the same
 * caller to the same callee is under way. */
#include "magics/export/formats.h"

#include "magics/export/binary.h"
#include "magics/export/tree_walk.h"
#include "tracer/profile/figures.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t calls, recursive_calls, self_ns, total_ns;
} figures;

typedef struct {
    size_t caller, next; /* `next` is the callee's next edge + 1, or 0 */
    size_t open_count;   /* how often it is on the path that is being walked */
    figures sum;
} edge;

typedef struct {
    size_t same_as; /* the first function with this file, line and name, which a dict needs */
    size_t first_edge, open_count;
    bool is_entered; /* by the profiled process */
    figures sum;
} entry;

typedef struct {
    const nbp_profile *profile;
    entry *entries;
    NBP_ARRAY(edge) edges;
    nbp_map edges_by_ends;
    bool failed; /* memory ran out */
} graph;

static bool add_entries(graph *self) {
    nbp_names keys = {0};
    nbp_map first_with = {0};
    nbp_text key = {0};
    bool done = true;
    for (size_t at = 0; done && at < self->profile->functions.count; at++) {
        const nbp_function_row *row = &self->profile->functions.items[at];
        key.size_bytes = 0;
        nbp_text_format(&key, "%p %" PRId64 " %p", (const void *)row->file, row->line,
                        (const void *)row->name);
        uintptr_t kept = key.failed ? 0 : (uintptr_t)nbp_names_keep(&keys, key.bytes);
        uint64_t first = nbp_map_get(&first_with, kept);
        done = kept && (first || nbp_map_put(&first_with, kept, at + 1));
        self->entries[at].same_as = first ? first - 1 : at;
        figures *sum = &self->entries[self->entries[at].same_as].sum;
        sum->calls += nbp_or_zero(row->calls);
        sum->self_ns += nbp_or_zero(row->figures.self_ns);
        sum->total_ns += nbp_or_zero(row->figures.total_ns);
    }
    nbp_text_free(&key);
    nbp_map_free(&first_with);
    nbp_names_free(&keys);
    return done;
}

/* The edge by which `path` was called. NULL for a root, in a worker, and when memory runs out. */
static edge *edge_into(graph *self, const nbp_call_path_row *path) {
    if (path->parent == NBP_NONE || nbp_is_of_worker(path) || self->failed) {
        return NULL;
    }
    size_t callee = self->entries[path->function].same_as;
    size_t caller = self->entries[self->profile->call_paths.items[path->parent].function].same_as;
    uint64_t key = nbp_map_pair((uint32_t)caller, (uint32_t)callee);
    uint64_t found = nbp_map_get(&self->edges_by_ends, key);
    if (found) {
        return &self->edges.items[found - 1];
    }
    edge *added = nbp_array_push(&self->edges);
    if (!added || !nbp_map_put(&self->edges_by_ends, key, self->edges.count)) {
        self->failed = true;
        return NULL;
    }
    *added = (edge){.caller = caller, .next = self->entries[callee].first_edge};
    self->entries[callee].first_edge = self->edges.count;
    return added;
}

static int64_t parent_of(void *context, size_t at) {
    return ((graph *)context)->profile->call_paths.items[at].parent;
}

static void enter_path(void *context, size_t at) {
    graph *self = context;
    const nbp_call_path_row *path = &self->profile->call_paths.items[at];
    entry *callee = &self->entries[path->function];
    int64_t calls = nbp_or_zero(path->calls);
    self->entries[callee->same_as].is_entered |= !nbp_is_of_worker(path);
    if (callee->open_count++) {
        self->entries[callee->same_as].sum.recursive_calls += calls;
    }
    edge *link = edge_into(self, path);
    if (link) {
        link->sum.calls += calls;
        link->sum.self_ns += nbp_or_zero(path->self_ns);
        if (link->open_count++) {
            link->sum.recursive_calls += calls;
        } else {
            link->sum.total_ns += nbp_or_zero(path->total_ns);
        }
    }
}

static void leave_path(void *context, size_t at) {
    graph *self = context;
    const nbp_call_path_row *path = &self->profile->call_paths.items[at];
    self->entries[path->function].open_count--;
    edge *link = edge_into(self, path);
    if (link) {
        link->open_count--;
    }
}

static bool add_edges(graph *self) {
    nbp_tree_walk walk = {self->profile->call_paths.count, parent_of, enter_path, leave_path};
    bool done = nbp_walk_tree(walk, self) && !self->failed;
    nbp_map_free(&self->edges_by_ends);
    return done;
}

static void open_tuple(nbp_text *out, size_t count) {
    nbp_text_add(out, "(");
    nbp_binary_add_bits(out, count, 4);
}

/* As a long integer: a count of digits, then digits of 15 bits, the lowest first. */
static void add_integer(nbp_text *out, int64_t number) {
    enum {
        DIGIT_BITS = 15
    };
    uint64_t bits = number < 0 ? 0 : (uint64_t)number, digit_count = 0;
    for (uint64_t rest = bits; rest; rest >>= DIGIT_BITS) {
        digit_count++;
    }
    nbp_text_add(out, "l");
    nbp_binary_add_bits(out, digit_count, 4);
    for (; bits; bits >>= DIGIT_BITS) {
        nbp_binary_add_bits(out, bits & ((1U << DIGIT_BITS) - 1), 2);
    }
}

static void add_seconds(nbp_text *out, int64_t time_ns) {
    double seconds = (double)time_ns / 1e9;
    uint64_t bits;
    memcpy(&bits, &seconds, sizeof bits);
    nbp_text_add(out, "g");
    nbp_binary_add_bits(out, bits, sizeof bits);
}

static void add_key(nbp_text *out, const nbp_function_row *row) {
    open_tuple(out, 3);
    nbp_binary_add_string(out, "u", row->file ? row->file : "~"); /* pstats's mark for native */
    add_integer(out, row->line);
    nbp_binary_add_string(out, "u", row->name);
}

static void add_figures(nbp_text *out, const figures *sum, bool of_caller) {
    int64_t outer_calls = sum->calls - sum->recursive_calls;
    open_tuple(out, of_caller ? 4 : 5);
    add_integer(out, of_caller ? sum->calls : outer_calls);
    add_integer(out, of_caller ? outer_calls : sum->calls);
    add_seconds(out, sum->self_ns);
    add_seconds(out, sum->total_ns);
}

static void add_dict(nbp_text *out, const graph *self) {
    const nbp_function_row *rows = self->profile->functions.items;
    nbp_text_add(out, "{");
    for (size_t at = 0; at < self->profile->functions.count; at++) {
        bool is_only_in_workers = rows[at].figures.worker_ns > 0 && !self->entries[at].is_entered;
        if (self->entries[at].same_as != at || is_only_in_workers) {
            continue;
        }
        add_key(out, &rows[at]);
        add_figures(out, &self->entries[at].sum, false);
        nbp_text_add(out, "{");
        for (size_t next = self->entries[at].first_edge; next;) {
            const edge *link = &self->edges.items[next - 1];
            add_key(out, &rows[link->caller]);
            add_figures(out, &link->sum, true);
            next = link->next;
        }
        nbp_text_add(out, "0");
    }
    nbp_text_add(out, "0");
}

bool nbp_export_pstats(const nbp_profile *profile, const char *view, nbp_text *out,
                       nbp_error *error) {
    (void)view;
    if (!profile->functions.count) {
        return nbp_fail(error, NBP_ERROR_VALUE, "pstats cannot read a profile with no functions");
    }
    graph self = {.profile = profile};
    self.entries = calloc(profile->functions.count, sizeof *self.entries);
    bool done = self.entries && add_entries(&self) && add_edges(&self);
    if (done) {
        add_dict(out, &self);
    }
    free(self.entries);
    nbp_array_free(&self.edges);
    return done || nbp_fail_memory(error);
}
