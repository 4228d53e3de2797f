#include "tracer/journal/python/watched_cell.h"

#include "tracer/recording/clock.h"
#include "tracer/recording/python/lifecycle.h"

enum {
    INTERVAL_NS = 10000000,
    RAMP = 12,
    /* A sample takes its time from a cell that computes, and none from one that waits. */
    REST_PER_COST = 200,
    IDLE_REST_PER_COST = 40,
    BUSY_MEMORY_SAMPLES = 16,
    /* The first samples come faster than that allows, so they are not taken on the cell's core. */
    FOLLOWS_AFTER_NS = 200000000,
    OUTPUT_INTERVAL_NS = 100000000, /* nothing is sampled then, but memory is read */
    LEAST_GROWTH_BYTES = 5000000,
};

static bool add_rows(nbp_watched_cell *cell) {
    nbp_text_lines_of(&cell->rows.text, cell->text);
    cell->rows.timed_lines_above = cell->timed_lines_above;
    nbp_sources *sources = &cell->recording->traced.sources;
    for (size_t at = 0; at < cell->rows.text.lines.count; at++) {
        if (!nbp_sources_add_row(sources, cell->text->file, 0, (int32_t)at + 1,
                                 cell->rows.text.lines.items[at])) {
            return false;
        }
        sources->rows.items[at].is_traced = true;
    }
    cell->recording->sampling.reader.codes.cell = &cell->rows;
    return true;
}

void nbp_watched_cell_engage(nbp_watched_cell *cell) {
    cell->is_long = true;
    cell->resident = nbp_resident_begin();
    cell->resident.start_bytes = cell->growth.high_bytes = cell->before.resident_bytes;
    cell->is_sampled = add_rows(cell) && !cell->has_stopped;
    if (cell->is_sampled) {
        cell->busy_share = 1;
        nbp_recording_start_late(cell->recording, cell->start_ns, cell->before.cpu_ns);
        nbp_pace pace = {INTERVAL_NS, .ramp = RAMP, .rest_per_cost = REST_PER_COST};
        cell->series = nbp_series_begin(pace, nbp_sample_stacks, &cell->recording->sampling,
                                        cell->start_ns, cell->recording->start_ticks);
        cell->series.follows_from_ns = cell->start_ns + FOLLOWS_AFTER_NS;
    }
    cell->due_ns = nbp_monotonic_ns();
}

/* The GIL's holder before any other thread. */
static nbp_grower computing_line(const nbp_sampling *sampling) {
    nbp_grower found = {0};
    for (size_t at = 0; at < sampling->latest.count; at++) {
        const nbp_sighting *seen = &sampling->latest.items[at];
        if (seen->activity == NBP_COMPUTES && seen->where.frame &&
            (!found.frame || seen->holds_gil)) {
            found.frame = seen->where.frame;
            found.row = sampling->causes.frames.all.items[found.frame - 1].row;
        }
    }
    return found;
}

static void follow_thread(nbp_watched_cell *cell, int64_t now_ns) {
    const nbp_sampling *sampling = &cell->recording->sampling;
    const nbp_own_frame *frames = sampling->causes.frames.all.items;
    uint32_t frame = sampling->cell.frame;
    if (frame && (!cell->frame || frames[frame - 1].row != frames[cell->frame - 1].row)) {
        cell->frame_since_ns = now_ns;
    }
    cell->frame = frame || cell->awaiting_line ? frame : cell->frame;
    cell->is_on_stack = frame ? sampling->cell.is_anchored : cell->is_on_stack;
}

void nbp_watched_cell_sample(nbp_watched_cell *cell) {
    int64_t now_ns = nbp_monotonic_ns(), resident_bytes = nbp_resident_bytes();
    nbp_resident_note(&cell->resident, resident_bytes);
    if (!cell->is_sampled || cell->has_stopped) {
        cell->due_ns = now_ns + OUTPUT_INTERVAL_NS;
        return;
    }
    cell->due_ns = nbp_series_take(&cell->series, cell->due_ns);
    nbp_threads_lock();
    follow_thread(cell, now_ns);
    nbp_grower computing = computing_line(&cell->recording->sampling);
    nbp_threads_unlock();
    nbp_growth_note(&cell->growth, now_ns, resident_bytes, computing);
    cell->busy_share += ((computing.frame != 0) - cell->busy_share) / BUSY_MEMORY_SAMPLES;
    cell->series.pace.rest_per_cost =
        IDLE_REST_PER_COST + (int64_t)(cell->busy_share * (REST_PER_COST - IDLE_REST_PER_COST));
}

static void describe_row(const nbp_watched_cell *cell, int64_t row, nbp_spot *spot) {
    if (row >= 0 && (size_t)row < cell->rows.text.lines.count) {
        const char *source = cell->rows.text.lines.items[row];
        *spot = (nbp_spot){.line = row + 1, .cell = cell->text->cell, .is_quoted = true};
        nbp_copy_cut(spot->source, sizeof spot->source, source + strspn(source, " \t"));
    }
}

/* Under nbp_threads_lock. */
static void describe_frame(const nbp_watched_cell *cell, uint32_t number, nbp_spot *spot) {
    const nbp_own_frame *frame = &cell->recording->sampling.causes.frames.all.items[number - 1];
    if (!nbp_is_inner_line(frame->row)) {
        describe_row(cell, frame->row, spot);
        return;
    }
    const nbp_inner_line *line =
        &cell->recording->chains.inner_lines.items[frame->row - NBP_INNER_LINE];
    *spot = (nbp_spot){.line = Py_MAX(line->line, 0)};
    nbp_copy_cut(spot->file, sizeof spot->file, line->file);
    nbp_copy_cut(spot->function, sizeof spot->function, frame->function ? frame->function : "<");
}

void nbp_watched_cell_describe(const nbp_watched_cell *cell, nbp_cell_status *status) {
    int64_t to_unix_ns = nbp_unix_ns() - nbp_monotonic_ns();
    *status =
        (nbp_cell_status){.number = cell->text->cell,
                          .start_unix_ns = cell->start_ns + to_unix_ns,
                          .line_unix_ns = cell->frame ? cell->frame_since_ns + to_unix_ns : -1,
                          .shows_outputs = cell->has_stopped};
    if (cell->has_stopped) {
        return;
    }
    nbp_threads_lock();
    const nbp_own_frame *frames = cell->recording->sampling.causes.frames.all.items;
    uint32_t root = cell->is_on_stack ? cell->frame : 0;
    while (root && frames[root - 1].parent) {
        root = frames[root - 1].parent;
    }
    if (root) {
        describe_frame(cell, root, &status->outer);
    } else if (cell->rows.text.cell) {
        describe_row(cell, nbp_running_cell_row(&cell->rows, NBP_IN_CELL, cell->awaiting_line),
                     &status->outer);
    }
    if (cell->frame && (!root || frames[root - 1].row != frames[cell->frame - 1].row)) {
        describe_frame(cell, cell->frame, &status->inner);
    }
    nbp_threads_unlock();
}

void nbp_watched_cell_add_growers(const nbp_watched_cell *cell, double part,
                                  nbp_spot growers[NBP_STATUS_GROWERS]) {
    nbp_threads_lock();
    for (size_t at = 0; at < Py_MIN(cell->growth.count, NBP_STATUS_GROWERS); at++) {
        nbp_spot spot = {0};
        describe_frame(cell, cell->growth.growers[at].frame, &spot);
        spot.size_bytes = (int64_t)((double)cell->growth.growers[at].size_bytes * part);
        if (spot.line && spot.size_bytes >= LEAST_GROWTH_BYTES) {
            nbp_add_grower(growers, &spot);
        }
    }
    nbp_threads_unlock();
}
