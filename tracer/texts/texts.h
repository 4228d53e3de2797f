/* The text of cells and files, for whoever must quote a line while Python cannot run.
 *
 * Python hands over the cells; files are read from the disk. _sources/_sampled.py does the same job
 * more thoroughly, where it can. Any thread, no GIL. */
#ifndef NBP_TRACER_TEXTS_TEXTS_H
#define NBP_TRACER_TEXTS_TEXTS_H

#include "base/array.h"
#include "base/text.h"

#include <stdint.h>

/* A cell as it was typed. */
typedef struct {
    const char *file, *text;
    int64_t cell; /* the n of In[n] */
    /* The typed line for each line that Python compiled. With none, they are the same. */
    const int32_t *numbers;
    size_t number_count;
} nbp_cell_text;

/* One block, which `free` releases. NULL when memory runs out. */
nbp_cell_text *nbp_cell_text_copy(const nbp_cell_text *cell);

/* 0 for a line that the cell does not have. */
int32_t nbp_typed_line(const nbp_cell_text *cell, int64_t python_line);

/* Keeps a copy for the rest of the process. Past a few megabytes, the oldest go. */
void nbp_texts_keep(const nbp_cell_text *cell);

/* In a forked child. It takes no lock. */
void nbp_texts_after_fork(void);

/* A cell or a file, cut into lines. A zeroed one has none. */
typedef struct {
    nbp_cell_text *cell; /* NULL for a file */
    nbp_text bytes;
    NBP_ARRAY(const char *) lines;
} nbp_text_lines;

/* These fill a zeroed one. The first takes the latest cell of that name, or else the file, if it
 * `reads_files`. */
void nbp_text_lines_find(nbp_text_lines *text, const char *file, bool reads_files);
void nbp_text_lines_of(nbp_text_lines *text, const nbp_cell_text *cell);
void nbp_text_lines_free(nbp_text_lines *text);

/* The source of the line that Python numbers `*line`, which becomes its number as typed. NULL if
 * there is none. */
const char *nbp_text_lines_get(const nbp_text_lines *text, int64_t *line);

/* Whether Python's `line` can lie in the function of that qualified name, which may be NULL. A file
 * may have been edited since it was loaded. */
bool nbp_text_lines_fit(const nbp_text_lines *text, const char *function, int64_t line);

#endif
