#include "tracer/lines/sources.h"

#include "tracer/recording/thread.h"

void nbp_sources_use_arena(nbp_sources *sources, nbp_arena *arena) {
    sources->rows.arena = sources->plans.arena = arena;
}

bool nbp_sources_add_row(nbp_sources *sources, const char *file, uint32_t listing, int32_t line,
                         const char *text) {
    nbp_source_row filled = {.file = nbp_names_keep(&sources->names, file),
                             .text = nbp_names_keep(&sources->names, text),
                             .line = line,
                             .listing = listing};
    nbp_threads_lock();
    nbp_source_row *row = filled.file && filled.text ? nbp_array_push(&sources->rows) : NULL;
    if (row) {
        *row = filled;
    }
    nbp_threads_unlock();
    return row;
}

bool nbp_sources_add_plan(nbp_sources *sources, const void *code, nbp_plan *plan) {
    nbp_threads_lock();
    bool added = nbp_map_put(&sources->plans, (uintptr_t)code, (uintptr_t)plan);
    nbp_threads_unlock();
    if (!added) {
        nbp_plan_destroy(&plan);
    }
    return added;
}

void nbp_sources_free(nbp_sources *sources) {
    for (size_t slot = 0; slot < sources->plans.capacity; slot++) {
        nbp_plan *plan = nbp_sources_plan_in(sources, slot);
        nbp_plan_destroy(&plan);
    }
    nbp_map_free(&sources->plans);
    nbp_array_free(&sources->rows);
    nbp_names_free(&sources->names);
}
