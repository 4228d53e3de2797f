#include "tracer/texts/texts.h"

#include "base/names.h"
#include "base/utf8.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_KEPT_BYTES = 2 << 20,
    MOST_FILE_BYTES = 4 << 20,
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

/* Only the thread that has the GIL changes the table, and that is the one that forks. */
void nbp_texts_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
}

static void cut(nbp_text_lines *text, const char *whole) {
    nbp_text_add_utf8(&text->bytes, whole);
    for (char *line = text->bytes.failed ? NULL : text->bytes.bytes; line && *line;) {
        const char **added = nbp_array_push(&text->lines);
        if (!added) {
            return;
        }
        *added = line;
        char *end = line + strcspn(line, "\r\n");
        line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
    }
}

void nbp_text_lines_of(nbp_text_lines *text, const nbp_cell_text *cell) {
    if ((text->cell = nbp_cell_text_copy(cell))) {
        cut(text, cell->text);
    }
}

static void read_file(nbp_text_lines *text, const char *path) {
    struct stat about;
    bool is_plain =
        stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size < MOST_FILE_BYTES;
    int file = is_plain ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0) {
        return;
    }
    char *whole = calloc((size_t)about.st_size + 1, 1);
    if (whole && read(file, whole, (size_t)about.st_size) == about.st_size) {
        cut(text, whole);
    }
    free(whole);
    close(file);
}

void nbp_text_lines_find(nbp_text_lines *text, const char *file, bool reads_files) {
    pthread_mutex_lock(&lock);
    const nbp_cell_text *cell = kept_as(file);
    text->cell = cell ? nbp_cell_text_copy(cell) : NULL;
    pthread_mutex_unlock(&lock);
    if (text->cell) {
        cut(text, text->cell->text);
    } else if (reads_files && *file != '<') {
        read_file(text, file);
    }
}

void nbp_text_lines_free(nbp_text_lines *text) {
    free(text->cell);
    nbp_text_free(&text->bytes);
    nbp_array_free(&text->lines);
    text->cell = NULL;
}

const char *nbp_text_lines_get(const nbp_text_lines *text, int64_t *line) {
    int64_t typed = text->cell ? nbp_typed_line(text->cell, *line) : *line;
    if (typed < 1 || (size_t)typed > text->lines.count) {
        return NULL;
    }
    *line = typed;
    return text->lines.items[typed - 1];
}

/* What follows "def " or "class " in an unindented line, or NULL. */
static const char *defined_by(const char *line) {
    static const char *const keywords[] = {"def ", "async def ", "class "};
    for (size_t at = 0; at < NBP_COUNT(keywords); at++) {
        size_t size = strlen(keywords[at]);
        if (strncmp(line, keywords[at], size) == 0) {
            return line + size + strspn(line + size, " ");
        }
    }
    return NULL;
}

bool nbp_text_lines_fit(const nbp_text_lines *text, const char *function, int64_t line) {
    const char *dot = function ? strrchr(function, '.') : NULL, *name = dot ? dot + 1 : function;
    if (!nbp_text_lines_get(text, &line)) {
        return false;
    }
    if (!name || *name == '<') {
        return true;
    }
    /* A function that is just being entered stands on its first decorator. */
    const char *const *lines = text->lines.items;
    while ((size_t)line < text->lines.count &&
           lines[line - 1][strspn(lines[line - 1], " \t")] == '@') {
        line++;
    }
    size_t size = strlen(name), least_indent = SIZE_MAX;
    for (; line >= 1; line--) {
        size_t indent = strspn(lines[line - 1], " \t");
        const char *defined = indent < least_indent ? defined_by(lines[line - 1] + indent) : NULL;
        if (defined && strncmp(defined, name, size) == 0 && strchr("([: ", defined[size])) {
            return true;
        }
        least_indent = defined ? indent : least_indent;
    }
    return false;
}
