/* Takes snapshots of a running recording, for a thread that must not wait long for the GIL.
 *
 * A thread of its own waits for that instead, and runs no Python. Needs the GIL, unless a function
 * says otherwise. */
#ifndef NBP_MAGICS_PROGRESS_PYTHON_SNAPSHOTS_H
#define NBP_MAGICS_PROGRESS_PYTHON_SNAPSHOTS_H

#include "tracer/recording/python/recording.h"

#include "tracer/recording/background.h"

/* What only Python knows of the profile. The objects are borrowed. */
typedef struct {
    PyObject *notes;            /* a list of str */
    PyObject *steps;            /* a list of (step, start_ns, wall_ns) */
    const nbp_profile *earlier; /* what the run's earlier recordings gave, or NULL */
    int64_t rank;
    bool is_script;
} nbp_snapshot_extras;

typedef struct {
    nbp_background *taker;
    int process_id;

    pthread_mutex_t lock;
    pthread_cond_t answered;
    nbp_recording *recording; /* NULL once it has ended. Changed under the GIL and the lock */
    nbp_snapshot_extras extras;
    uint64_t answers;
    nbp_profile *answer;
} nbp_snapshots;

void nbp_snapshots_init(nbp_snapshots *snapshots);

/* Both without the GIL. The first returns false when the system gives no thread. */
bool nbp_snapshots_start(nbp_snapshots *snapshots);
void nbp_snapshots_stop(nbp_snapshots *snapshots);

/* Until that recording ends, or until the next call. It may be NULL. */
void nbp_snapshots_follow(nbp_snapshots *snapshots, nbp_recording *recording,
                          nbp_snapshot_extras extras);

/* These two need no GIL, and give the caller a profile, or NULL while nothing is recorded. The
 * first also gives NULL if the GIL could not be had by `until_ns`. The second is nbp_causes_so_far.
 */
nbp_profile *nbp_snapshots_take(nbp_snapshots *snapshots, int64_t until_ns);
nbp_profile *nbp_snapshots_sample(nbp_snapshots *snapshots, int64_t views);

#endif
