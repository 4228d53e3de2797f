/* A few rows at the bottom of a terminal, above which the program's own output scrolls as usual.
 *
 * One thread at a time; no GIL. It uses the VT100's scrolling region. */
#ifndef NBP_MAGICS_PROGRESS_PANE_H
#define NBP_MAGICS_PROGRESS_PANE_H

#include <stddef.h>

/* Zeroed but for the descriptor, it is closed. */
typedef struct {
    int descriptor;
    int rows, screen_rows; /* as last drawn */
} nbp_pane;

/* 0 once the descriptor is no terminal. */
size_t nbp_pane_columns(const nbp_pane *pane);

/* Shows as many of the lines as a third of the screen holds. Only a foreground job draws. */
void nbp_pane_draw(nbp_pane *pane, const char *lines);
void nbp_pane_close(nbp_pane *pane);

#endif
