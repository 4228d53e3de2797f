#include "tracer/texts/text_lines.h"

#include "base/utf8.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_FILE_BYTES = 4 << 20
};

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
    text->cell = nbp_texts_find(file);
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

/* What follows "def " or "class " at the very start of `line`, or NULL. */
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
    /* Upwards from the line, only a definition that is indented less than the last can enclose it.
     */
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
