#include "tracer/texts/texts.h"

#include "base/array.h"
#include "base/names.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_KEPT_BYTES = 2 << 20
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static NBP_ARRAY(nbp_cell_text *) kept; /* the oldest first */
static nbp_map by_file;                 /* by the hash of its name */
static size_t kept_bytes;

static size_t size_of(const nbp_cell_text *cell) {
    return sizeof *cell + cell->number_count * sizeof *cell->numbers + strlen(cell->file) + 1 +
           strlen(cell->text) + 1;
}

nbp_cell_text *nbp_cell_text_copy(const nbp_cell_text *cell) {
    nbp_cell_text *copy = malloc(size_of(cell));
    if (!copy) {
        return NULL;
    }
    int32_t *numbers = (int32_t *)(copy + 1);
    for (size_t at = 0; at < cell->number_count; at++) {
        numbers[at] = cell->numbers[at];
    }
    char *file = (char *)(numbers + cell->number_count), *text = stpcpy(file, cell->file) + 1;
    stpcpy(text, cell->text);
    *copy = (nbp_cell_text){file, text, cell->cell, numbers, cell->number_count};
    return copy;
}

int32_t nbp_typed_line(const nbp_cell_text *cell, int64_t python_line) {
    if (python_line < 1 ||
        python_line > (cell->number_count ? (int64_t)cell->number_count : INT32_MAX)) {
        return 0;
    }
    return cell->number_count ? cell->numbers[python_line - 1] : (int32_t)python_line;
}

static nbp_cell_text *kept_as(const char *file) {
    nbp_cell_text *cell = (nbp_cell_text *)(uintptr_t)nbp_map_get(&by_file, nbp_names_hash(file));
    return cell && strcmp(cell->file, file) == 0 ? cell : NULL;
}

static void drop_oldest(void) {
    size_t dropped = 0;
    for (; kept_bytes > (size_t)MOST_KEPT_BYTES / 4 * 3 && dropped < kept.count; dropped++) {
        nbp_cell_text *cell = kept.items[dropped];
        if (kept_as(cell->file) == cell) {
            nbp_map_remove(&by_file, nbp_names_hash(cell->file));
        }
        kept_bytes -= size_of(cell);
        free(cell);
    }
    kept.count -= dropped;
    memmove((void *)kept.items, (void *)(kept.items + dropped), kept.count * sizeof *kept.items);
}

static void add(const nbp_cell_text *cell) {
    size_t size_bytes = size_of(cell);
    nbp_cell_text *copy = size_bytes < MOST_KEPT_BYTES / 4 ? nbp_cell_text_copy(cell) : NULL;
    nbp_cell_text **added = copy ? nbp_array_push(&kept) : NULL;
    if (!added) {
        free(copy);
        return;
    }
    *added = copy;
    nbp_map_put(&by_file, nbp_names_hash(cell->file), (uintptr_t)copy);
    if ((kept_bytes += size_bytes) > MOST_KEPT_BYTES) {
        drop_oldest();
    }
}

void nbp_texts_keep(const nbp_cell_text *cell) {
    pthread_mutex_lock(&lock);
    nbp_cell_text *earlier = kept_as(cell->file);
    if (earlier && strcmp(earlier->text, cell->text) == 0) {
        earlier->cell = cell->cell;
    } else {
        add(cell);
    }
    pthread_mutex_unlock(&lock);
}

nbp_cell_text *nbp_texts_find(const char *file) {
    pthread_mutex_lock(&lock);
    const nbp_cell_text *cell = kept_as(file);
    nbp_cell_text *copy = cell ? nbp_cell_text_copy(cell) : NULL;
    pthread_mutex_unlock(&lock);
    return copy;
}

/* Only the thread that has the GIL changes the table, and that is the one that forks. */
void nbp_texts_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
}
