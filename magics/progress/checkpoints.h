/* Saves the profile so far, in place of the files that the run's end will write.
 *
 * One thread at a time; no GIL. */
#ifndef NBP_MAGICS_PROGRESS_CHECKPOINTS_H
#define NBP_MAGICS_PROGRESS_CHECKPOINTS_H

#include "magics/report/report.h"
#include "tracer/profile/disk.h"

typedef struct {
    char *path;
    nbp_disk_mode mode; /* a name that had to be new is ours to replace once it is written */
    bool is_report, is_written;
    nbp_report_request request; /* of a report */
} nbp_checkpoint_file;

/* `whole` is the latest snapshot. `sampled` is newer, for when native code has held the GIL since.
 * Either may be NULL. A file that cannot be written stays as it was, until the next try. */
void nbp_checkpoint_save(nbp_checkpoint_file *files, size_t count, const nbp_profile *whole,
                         const nbp_profile *sampled);

#endif
