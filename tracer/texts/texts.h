/* The text of the cells so far, which Python hands over so that C can quote them without it.
 *
 * Any thread, no GIL. */
#ifndef NBP_TRACER_TEXTS_TEXTS_H
#define NBP_TRACER_TEXTS_TEXTS_H

#include <stddef.h>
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

/* A copy of the latest cell with that file name, which the caller frees. May be NULL. */
nbp_cell_text *nbp_texts_find(const char *file);

/* In a forked child. It takes no lock. */
void nbp_texts_after_fork(void);

#endif
