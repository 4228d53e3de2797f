/* A suspended greenlet's frames are under way, like those of a thread, and correct the hits in the
 * same manner. Needs the GIL. */
#ifndef NBP_TRACER_LINES_PYTHON_SUSPENDED_FRAMES_H
#define NBP_TRACER_LINES_PYTHON_SUSPENDED_FRAMES_H

#include "tracer/lines/sources.h"

/* Set `sources`, and zero the rest. */
typedef struct {
    const nbp_sources *sources;
    /* By instruction, how many frames stood there at the start in code that was not yet traced.
     * If that code is traced later, as many frames there do not count at the end either. */
    nbp_map untraced;
} nbp_suspended_frames;

void nbp_suspended_frames_note_start(nbp_suspended_frames *frames);

/* `change` is 1, or -1 to take that back after a snapshot. */
void nbp_suspended_frames_note_end(const nbp_suspended_frames *frames, int change);
void nbp_suspended_frames_free(nbp_suspended_frames *frames);

#endif
