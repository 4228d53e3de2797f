/* The one thread that samples every cell, and keeps the status record.
 *
 * A cell only enters itself in a list. If it is still there some milliseconds later, the thread
 * starts its recording. With no cell to watch, the thread sleeps until the next one begins. It
 * never takes the GIL, and writes to the disk outside the lock that a cell may wait for.
 *
 * These need the GIL, unless one says otherwise. In a forked child they do nothing. */
#ifndef NBP_TRACER_JOURNAL_PYTHON_JOURNAL_H
#define NBP_TRACER_JOURNAL_PYTHON_JOURNAL_H

#include "tracer/journal/python/watched_cell.h"

/* The strings are those of nbp_status_file, and are copied. With an empty `path` there is no
 * record. Returns false if it is open already, or the system gives no thread. */
bool nbp_journal_open(const char *path, const char *heading, const char *counter_path,
                      bool outlasts_forks);

/* All cells must have ended. */
void nbp_journal_close(void);

/* Whether it is open, in this very process. */
bool nbp_journal_is_open(void);

/* Once: the errno value of what ended the record. Otherwise 0. */
int nbp_journal_take_error(void);

/* Takes `text`. */
void nbp_journal_begin(nbp_watched_cell *cell, nbp_cell_text *text, int32_t timed_lines_above);
void nbp_journal_note_await(nbp_watched_cell *cell, int32_t line);

/* Its statements have ended. Its recording is now the caller's to stop. */
void nbp_journal_stop(nbp_watched_cell *cell);

/* So have its outputs. The record no longer has it when this returns, unless the disk is slow. */
void nbp_journal_end(nbp_watched_cell *cell);

/* No GIL. It takes no lock. */
void nbp_journal_after_fork(void);

#endif
