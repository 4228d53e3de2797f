/* Finds the descendants of this process, and looks at them from outside at each sample.
 *
 * It sends them nothing and needs nothing in them. Without a child, a sample costs one system call.
 * With many, it looks at a few in turn. No GIL, but for nbp_watch_new. Each function takes the
 * watch's lock, which others must hold to use its log. */
#ifndef NBP_TRACER_WORKERS_PYTHON_WATCH_H
#define NBP_TRACER_WORKERS_PYTHON_WATCH_H

#include "tracer/workers/python/worker.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    nbp_worker_log log;
    nbp_origins origins; /* to be filled before the start */
    bool is_wanted;      /* false for --no-workers: it is then only asked whether children ran */
    bool knows_layout;   /* false for a release of Python that has moved its list of threads */
    bool has_cluster;    /* logs of other machines will be added to this one */
    bool is_running;

    int owner_id; /* a forked copy of the watch must not be used, or even freed */
    nbp_arena arena;
    nbp_worker_tools tools;
    NBP_ARRAY(nbp_worker) workers;
    nbp_map is_watched;     /* by process id */
    nbp_map is_parent;      /* likewise: of a worker that is not idle */
    NBP_ARRAY(int) ignored; /* ids of processes that are measured in another way */
    size_t next;            /* the worker that was looked at last */
    size_t turn;            /* picks among workers with an equal claim */
    size_t first_readings;  /* of the workers that the latest listing found */
    bool have_run;
    int alone_id; /* the only worker of its pool that is at work, or 0 */
    int64_t alone_since_ns;
    int64_t start_ns, checked_ns, listed_ns, next_listing_ns;
    long newest_id;        /* nbp_newest_process_id, as of the latest listing */
    uint64_t new_from;     /* unless 0, a process with this `start_time` or a later one is new */
    int64_t reaped_cpu_ns; /* as of the start, plus that of the watched processes that have ended */
    uint32_t cell_frame, most_busy; /* the most workers at work at once while the cell was there */
} nbp_watch;

/* NULL when memory runs out. */
nbp_watch *nbp_watch_new(bool is_wanted, size_t most_spans);
void nbp_watch_destroy(nbp_watch **watch);

/* Notes the processes that exist already. `includes_self` is for a worker of a cluster. */
void nbp_watch_prepare(nbp_watch *watch, bool includes_self);

/* The same for a run that began a moment ago, at `start_ns`, and that nobody asked to profile. So
 * it also keeps its tables small. */
void nbp_watch_prepare_late(nbp_watch *watch, int64_t start_ns);

/* `start_ns` is on CLOCK_MONOTONIC. */
void nbp_watch_start(nbp_watch *watch, int64_t start_ns);

/* An nbp_worker_looker on an nbp_watch. */
nbp_worker_sighting nbp_watch_look(void *watch, uint32_t cell_frame);

void nbp_watch_stop(nbp_watch *watch, int64_t run_ns);

#endif
