/* Reads a cell's header, which is the profiling magics at its top, and turns them into comments.
 *
 * IPython then runs the cell as it runs any other, and each statement keeps its line number:
 *
 *     %%profile -q        #nbprof %%profile -q
 *     %%time          →   get_ipython().run_cell_magic('time', '', 'n = 1\n')
 *     n = 1
 *
 * Any thread. Needs the GIL only if the interpreter's functions do. */
#ifndef NBP_MAGICS_CELL_HEADER_H
#define NBP_MAGICS_CELL_HEADER_H

#include "magics/cell/interpreter.h"

typedef struct {
    const char *name; /* "profile" or "line_profile" */
    nbp_text line;    /* what follows the name */
} nbp_magic;

typedef NBP_ARRAY(nbp_magic) nbp_magics;

typedef struct {
    /* Starts with NBP_CELL_MARKER, unless there is a header and no body. It is then a call that
     * makes IPython complain of that, and `magics` is empty. */
    nbp_text python;
    nbp_magics magics;
    /* The name of a cell magic below ours, or empty. The Python is then one call to it. */
    nbp_text other_magic;
    /* Ours under a %%time, which runs its body once and hides no output. They share the recording
     * of `magics`. */
    nbp_magics magics_below;
} nbp_translation;

/* Fills a zeroed `translation`, which must be freed even after a failure. `text` is a whole cell,
 * or the end of one that has `lines_above` more lines. */
bool nbp_translate(nbp_translation *translation, nbp_span text, size_t lines_above,
                   const nbp_interpreter *interpreter, nbp_error *error);
void nbp_translation_free(nbp_translation *translation);

#endif
