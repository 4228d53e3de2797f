/* The lines of a cell or a file, for whoever must quote one while Python cannot run.
 *
 * Cells come from texts.h, and files from the disk. _sources/_sampled.py does the same job more
 * thoroughly, where it can. Any thread, no GIL. */
#ifndef NBP_TRACER_TEXTS_TEXT_LINES_H
#define NBP_TRACER_TEXTS_TEXT_LINES_H

#include "base/array.h"
#include "base/text.h"
#include "tracer/texts/texts.h"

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
