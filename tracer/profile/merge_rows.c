#include "tracer/profile/merge_rows.h"

#include "base/text.h"
#include "tracer/profile/figures.h"
#include "tracer/profile/schema.h"

#include <stdlib.h>
#include <string.h>

/* Gathers one merged row's spread. A rank may have several rows with the same key. */
typedef struct {
    size_t rank, ranks_seen;
    int64_t rank_ns, least_ns, most_ns, sum_ns;
} tally;

typedef struct {
    nbp_map by_key;             /* a hash of the key fields, to the merged row's index + 1 */
    NBP_ARRAY(int64_t) indices; /* where each row of the current rank went */
    NBP_ARRAY(tally) tallies;
    void *row; /* room for the row that is being translated */
} table_state;

typedef struct {
    nbp_profile *merged;
    table_state *tables;
    size_t rank;
    bool are_ranks;
    const char *own_cell, *common_cell; /* two names of one cell; the first is the rank's string */
} merger;

static table_state *state_of(const merger *self, const nbp_table *table) {
    return &self->tables[table - nbp_profile_tables];
}

/* Each kernel names the cell that it runs in its own way. Only its lines can show that two ranks
 * ran different cells. */
static void enter_rank(merger *self, size_t at) {
    const nbp_profile *first = self->merged->per_rank.items[0];
    const nbp_profile *rank = self->merged->per_rank.items[at];
    self->rank = at;
    self->common_cell = self->are_ranks ? nbp_profile_file(first) : NULL;
    self->own_cell = self->common_cell ? nbp_profile_file(rank) : NULL;
    for (size_t row = 0; row < rank->lines.count && row < first->lines.count; row++) {
        const nbp_line_row *own = &rank->lines.items[row];
        if (own->file == self->own_cell &&
            strcmp(own->source, first->lines.items[row].source) != 0) {
            self->own_cell = NULL;
        }
    }
}

/* Gives a rank's row the merged profile's strings and indices, and hashes its key. */
static uint64_t translate(merger *self, const nbp_table *table, void *row) {
    uint64_t hash = 0;
    for (const nbp_field *field = table->fields; field->name; field++) {
        uint64_t word;
        if (field->is_string) {
            const char **string = nbp_field_string(field, row);
            bool is_cell = *string && *string == self->own_cell && strcmp(field->name, "file") == 0;
            *string = nbp_profile_keep(self->merged, is_cell ? self->common_cell : *string);
            word = (uintptr_t)*string;
        } else {
            int64_t *number = nbp_field_number(field, row);
            if (field->link && *number != NBP_NONE) {
                *number = state_of(self, nbp_table_named(field->link))->indices.items[*number];
            }
            word = (uint64_t)*number;
        }
        if (field->role == NBP_FIELD_KEY) {
            hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
            hash ^= hash >> 29;
        }
    }
    return hash;
}

static bool same_key(const nbp_table *table, const void *left, const void *right) {
    for (const nbp_field *field = table->fields; field->name; field++) {
        if (field->role == NBP_FIELD_KEY &&
            (field->is_string
                 ? *nbp_field_string(field, left) != *nbp_field_string(field, right)
                 : *nbp_field_number(field, left) != *nbp_field_number(field, right))) {
            return false;
        }
    }
    return true;
}

/* The index of the merged row with this key, added without figures if it is new; or NBP_NONE. */
static int64_t index_of(merger *self, const nbp_table *table, void *row) {
    table_state *state = state_of(self, table);
    uint64_t hash = translate(self, table, row);
    for (uint64_t found; (found = nbp_map_get(&state->by_key, hash)); hash++) {
        if (same_key(table, row, nbp_table_row(table, self->merged, found - 1))) {
            return (int64_t)found - 1;
        }
    }
    void *added = nbp_profile_add_at(self->merged, table->offset);
    size_t count = nbp_table_rows(table, self->merged)->count;
    if (!added || !nbp_array_push(&state->tallies) || !nbp_map_put(&state->by_key, hash, count)) {
        return NBP_NONE;
    }
    for (const nbp_field *field = table->fields; field->name; field++) {
        if (field->is_string) {
            *nbp_field_string(field, added) = *nbp_field_string(field, row);
        } else if (field->role == NBP_FIELD_KEY) {
            *nbp_field_number(field, added) = *nbp_field_number(field, row);
        }
    }
    return (int64_t)count - 1;
}

static const char *join_lists(nbp_profile *merged, const char *list, const char *more) {
    if (list == more || !more || !list || !*list) {
        return more ? more : list;
    }
    nbp_text joined = {0}, item = {0};
    nbp_text_format(&joined, "\n%s\n", list);
    for (size_t size_bytes; *more; more += size_bytes + (more[size_bytes] == '\n')) {
        size_bytes = strcspn(more, "\n");
        item.size_bytes = 0;
        nbp_text_format(&item, "\n%.*s\n", (int)size_bytes, more);
        if (!item.failed && !strstr(nbp_text_string(&joined), item.bytes)) {
            nbp_text_add(&joined, item.bytes + 1);
        }
    }
    if (joined.failed || item.failed) {
        merged->incomplete = true;
    } else {
        joined.bytes[joined.size_bytes - 1] = '\0';
        list = nbp_profile_keep(merged, joined.bytes + 1);
    }
    nbp_text_free(&joined);
    nbp_text_free(&item);
    return list;
}

static void add_figures(nbp_profile *merged, const nbp_table *table, void *sum, const void *row) {
    for (const nbp_field *field = table->fields; field->name; field++) {
        if (field->role == NBP_FIELD_LIST) {
            const char **list = nbp_field_string(field, sum);
            *list = join_lists(merged, *list, *nbp_field_string(field, row));
        } else if (field->role != NBP_FIELD_KEY && field->role != NBP_FIELD_SPREAD) {
            int64_t *number = nbp_field_number(field, sum);
            *number = nbp_combine(field->role, *number, *nbp_field_number(field, row));
        }
    }
}

/* The time whose spread a row of this table gets; NULL if it gets none. */
static const nbp_field *spread_source(const nbp_table *table) {
    if (!nbp_field_named(table->fields, "rank_min_ns")) {
        return NULL;
    }
    const nbp_field *total = nbp_field_named(table->fields, "total_ns");
    return total ? total : nbp_field_named(table->fields, "host_ns");
}

static void close_rank(tally *row) {
    if (row->ranks_seen) {
        row->least_ns =
            row->ranks_seen == 1 || row->rank_ns < row->least_ns ? row->rank_ns : row->least_ns;
        row->most_ns = nbp_larger(row->rank_ns, row->most_ns);
        row->sum_ns = nbp_plus(row->sum_ns, row->rank_ns);
    }
}

static void count_time(tally *row, size_t rank, int64_t time_ns) {
    if (time_ns == NBP_NONE) {
        return;
    }
    if (!row->ranks_seen || row->rank != rank) {
        close_rank(row);
        row->rank = rank;
        row->rank_ns = 0;
        row->ranks_seen++;
    }
    row->rank_ns = nbp_plus(row->rank_ns, time_ns);
}

static bool add_table(merger *self, const nbp_table *table, bool keys_only) {
    const nbp_profile *rank = self->merged->per_rank.items[self->rank];
    const nbp_field *time = spread_source(table);
    table_state *state = state_of(self, table);
    state->indices.count = 0;
    for (size_t at = 0; at < nbp_table_rows(table, rank)->count; at++) {
        void *row = memcpy(state->row, nbp_table_row(table, rank, at), table->row_bytes);
        if (self->are_ranks && table->offset == offsetof(nbp_profile, call_paths)) {
            nbp_call_path_row *path = row;
            path->rank = path->pid == NBP_NONE ? NBP_NONE : rank->rank;
        } else if (self->are_ranks && table->offset == offsetof(nbp_profile, workers)) {
            ((nbp_worker_row *)row)->rank = rank->rank;
        }
        int64_t index = index_of(self, table, row);
        if (index == NBP_NONE || !nbp_array_push(&state->indices)) {
            return false;
        }
        state->indices.items[at] = index;
        if (!keys_only) {
            add_figures(self->merged, table, nbp_table_row(table, self->merged, (size_t)index),
                        row);
        }
        if (!keys_only && time) {
            count_time(&state->tallies.items[index], self->rank, *nbp_field_number(time, row));
        }
    }
    return true;
}

static void set_spreads(merger *self, const nbp_table *table) {
    const nbp_field *spread = nbp_field_named(table->fields, "rank_min_ns");
    size_t rank_count = self->merged->per_rank.count;
    for (size_t at = 0; spread && at < state_of(self, table)->tallies.count; at++) {
        tally *row = &state_of(self, table)->tallies.items[at];
        close_rank(row);
        if (row->ranks_seen) {
            *(nbp_spread *)nbp_field_number(spread, nbp_table_row(table, self->merged, at)) =
                (nbp_spread){row->ranks_seen < rank_count ? 0 : row->least_ns,
                             row->sum_ns / (int64_t)rank_count, row->most_ns};
        }
    }
}

static int by_file_and_line(const void *left_row, const void *right_row, void *file_order) {
    const nbp_line_row *left = left_row, *right = right_row;
    if (left->file != right->file) {
        return nbp_map_get(file_order, (uintptr_t)left->file) <
                       nbp_map_get(file_order, (uintptr_t)right->file)
                   ? -1
                   : 1;
    }
    return left->line == right->line  ? strcmp(left->source, right->source)
           : left->line < right->line ? -1
                                      : 1;
}

/* Ranks may have traced different lines, and other tables point at them. So they get their indices
 * first, with each file's together and in order. */
static bool order_lines(merger *self) {
    const nbp_table *table = nbp_table_named("lines");
    nbp_profile *merged = self->merged;
    bool done = true;
    for (size_t at = 0; done && at < merged->per_rank.count; at++) {
        enter_rank(self, at);
        done = add_table(self, table, true);
    }
    nbp_map file_order = {0};
    for (size_t at = merged->lines.count; done && at > 0; at--) {
        done = nbp_map_put(&file_order, (uintptr_t)merged->lines.items[at - 1].file, at);
    }
    size_t count = merged->lines.count;
    if (done && count) {
        qsort_r(merged->lines.items, count, table->row_bytes, by_file_and_line, &file_order);
    }
    nbp_map_free(&file_order);
    /* Adds each row again where it now stands, to index it there. */
    nbp_map_free(&state_of(self, table)->by_key);
    state_of(self, table)->tallies.count = merged->lines.count = 0;
    self->own_cell = NULL;
    for (size_t at = 0; done && at < count; at++) {
        nbp_line_row row = merged->lines.items[at];
        done = index_of(self, table, &row) != NBP_NONE;
    }
    return done;
}

bool nbp_merge_rows(nbp_profile *merged, bool are_ranks) {
    const nbp_table *end = nbp_profile_tables, *events = nbp_table_named("events");
    while (end->name) {
        end++;
    }
    merger self = {.merged = merged, .are_ranks = are_ranks};
    self.tables = calloc((size_t)(end - nbp_profile_tables) + 1, sizeof *self.tables);
    if (!self.tables) {
        return false;
    }
    bool done = true;
    for (const nbp_table *table = nbp_profile_tables; done && table < end; table++) {
        state_of(&self, table)->row = malloc(table->row_bytes);
        done = state_of(&self, table)->row != NULL;
    }
    done = done && order_lines(&self);
    for (size_t at = 0; done && at < merged->per_rank.count; at++) {
        enter_rank(&self, at);
        for (const nbp_table *table = nbp_profile_tables; done && table < end; table++) {
            bool is_by_time = table == events ||
                              table->offset == offsetof(nbp_profile, memory_periods) ||
                              table->offset == offsetof(nbp_profile, memory_holders);
            done = is_by_time || add_table(&self, table, false);
        }
    }
    for (const nbp_table *table = nbp_profile_tables; table < end; table++) {
        if (done && are_ranks) {
            set_spreads(&self, table);
        }
        free(state_of(&self, table)->row);
        nbp_map_free(&state_of(&self, table)->by_key);
        nbp_array_free(&state_of(&self, table)->indices);
        nbp_array_free(&state_of(&self, table)->tallies);
    }
    free(self.tables);
    return done;
}
