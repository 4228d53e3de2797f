#include "tracer/workers/python/watch.h"

#include "tracer/linux/children.h"
#include "tracer/recording/clock.h"

enum {
    MOST_WORKERS = 4096, /* alive at once */
    /* A sample ends after this many looks, or this many at workers that had run. */
    LOOKS_PER_SAMPLE = 64,
    READINGS_PER_SAMPLE = 16,
    REST_PER_LISTING = 50, /* the next listing waits this many times as long as the last one took */
    MOST_UNLISTED_NS = 250000000,
    LEAST_STRAGGLING_NS = 30000000, /* between short tasks, too, one worker is often alone */
    MOST_SMALL_CODE_BYTES = 2 << 20,
};

nbp_watch *nbp_watch_new(bool is_wanted, size_t most_spans) {
    nbp_watch *watch = calloc(1, sizeof *watch);
    if (!watch) {
        return NULL;
    }
    pthread_mutex_init(&watch->lock, NULL);
    watch->is_wanted = is_wanted;
    watch->knows_layout = nbp_frames_first_state_is_readable();
    watch->owner_id = getpid();
    watch->log.most_spans = most_spans;
    watch->tools.reads_stacks = is_wanted && watch->knows_layout;
    watch->tools.reader.log = &watch->log;
    nbp_code_table_init(&watch->tools.reader.codes, &watch->origins, &watch->arena);
    watch->tools.reader.codes.unnamed_file = NBP_PICKLED_FILE;
    if (!nbp_origins_add(&watch->origins, NBP_PICKLED_FILE, NBP_ORIGIN_OWN)) {
        nbp_watch_destroy(&watch);
    }
    return watch;
}

void nbp_watch_destroy(nbp_watch **owner) {
    nbp_watch *watch = *owner;
    *owner = NULL;
    if (!watch || watch->owner_id != getpid()) {
        return;
    }
    for (size_t at = 0; at < watch->workers.count; at++) {
        nbp_worker_python_clear(&watch->workers.items[at].python);
    }
    nbp_array_free(&watch->workers);
    nbp_array_free(&watch->ignored);
    nbp_map_free(&watch->is_watched);
    nbp_map_free(&watch->is_parent);
    nbp_worker_log_free(&watch->log);
    nbp_origins_free(&watch->origins);
    nbp_arena_free(&watch->arena);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

typedef struct {
    nbp_watch *watch;
    int64_t since_ns; /* when those that are found are taken to have begun */
} listing;

static void add_worker(void *context, int id) {
    const listing *found = context;
    nbp_watch *watch = found->watch;
    if (nbp_map_get(&watch->is_watched, (uint64_t)id)) {
        return;
    }
    nbp_worker *worker =
        watch->workers.count < MOST_WORKERS ? nbp_array_push(&watch->workers) : NULL;
    watch->log.is_full |= !worker;
    if (!worker) {
        return;
    }
    if (!watch->tools.own_stack_address) {
        nbp_process_status own = {0};
        nbp_process_read(watch->owner_id, &own);
        watch->tools.own_stack_address = own.stack_address;
    }
    nbp_process_status status;
    bool is_new = watch->is_running || (watch->new_from && nbp_process_read(id, &status) &&
                                        status.start_time >= watch->new_from);
    if (nbp_worker_begin(worker, &watch->tools, id, is_new, found->since_ns)) {
        nbp_map_put(&watch->is_watched, (uint64_t)id, 1);
        /* Before the start, a reading delays the cell. A process with one thread can be left to the
         * sampler, because its status already says whether it is at work. */
        bool is_urgent = watch->is_running || worker->status.thread_count > 1;
        if (is_urgent && watch->first_readings++ < READINGS_PER_SAMPLE) {
            nbp_worker_read_first(worker, &watch->tools);
        }
    } else {
        watch->workers.count--;
    }
}

static void find_workers(nbp_watch *watch, int64_t since_ns) {
    nbp_map_clear(&watch->is_watched);
    for (size_t at = 0; at < watch->ignored.count; at++) {
        nbp_map_put(&watch->is_watched, (uint64_t)watch->ignored.items[at], 1);
    }
    for (size_t at = 0; at < watch->workers.count; at++) {
        nbp_map_put(&watch->is_watched, (uint64_t)watch->workers.items[at].id, 1);
    }
    listing found = {watch, since_ns};
    watch->first_readings = 0;
    nbp_children_visit(watch->owner_id, add_worker, &found);
    for (size_t at = 0; at < watch->workers.count; at++) { /* which grows meanwhile */
        nbp_worker *worker = &watch->workers.items[at];
        if (worker->may_have_forked && worker->id != watch->owner_id) {
            worker->may_have_forked = false;
            nbp_children_visit(worker->id, add_worker, &found);
        }
    }
}

void nbp_watch_prepare(nbp_watch *watch, bool includes_self) {
    pthread_mutex_lock(&watch->lock);
    if (includes_self) {
        add_worker(&(listing){watch, 0}, watch->owner_id);
    }
    if (nbp_children_exist()) {
        watch->newest_id = nbp_newest_process_id();
        find_workers(watch, 0);
    }
    watch->reaped_cpu_ns = nbp_children_reaped_cpu_ns();
    pthread_mutex_unlock(&watch->lock);
}

void nbp_watch_prepare_late(nbp_watch *watch, int64_t start_ns) {
    watch->new_from = nbp_process_start_time(nbp_monotonic_ns() - start_ns);
    watch->arena.most_bytes = MOST_SMALL_CODE_BYTES;
    watch->log.is_small = true;
    nbp_watch_prepare(watch, false);
}

void nbp_watch_start(nbp_watch *watch, int64_t start_ns) {
    pthread_mutex_lock(&watch->lock);
    watch->start_ns = start_ns;
    watch->is_running = true;
    pthread_mutex_unlock(&watch->lock);
}

/* Listing children is slow, so it waits until some process has started, somewhere. */
static void find_new_workers(nbp_watch *watch, int64_t now_ns) {
    if (now_ns < watch->next_listing_ns) {
        return;
    }
    long newest_id = nbp_newest_process_id();
    if (!newest_id || newest_id != watch->newest_id ||
        now_ns - watch->listed_ns > MOST_UNLISTED_NS) {
        int64_t before_ns = nbp_thread_cpu_ns();
        size_t known = watch->workers.count;
        find_workers(watch, (watch->checked_ns + now_ns) / 2);
        /* A pool's workers start one after another, so after finding some, list again soon. */
        int64_t rest_per_cost = watch->workers.count > known ? 1 : REST_PER_LISTING;
        watch->next_listing_ns = now_ns + (nbp_thread_cpu_ns() - before_ns) * rest_per_cost;
        watch->listed_ns = now_ns;
        watch->newest_id = newest_id;
    }
    watch->checked_ns = now_ns;
}

static void drop_ended(nbp_watch *watch) {
    size_t kept = 0;
    for (size_t at = 0; at < watch->workers.count; at++) {
        const nbp_worker *worker = &watch->workers.items[at];
        if (worker->has_ended) {
            watch->reaped_cpu_ns += worker->cpu_ns + worker->earlier_reaped_cpu_ns;
        } else if (kept++ != at) {
            watch->workers.items[kept - 1] = *worker;
        }
    }
    watch->workers.count = kept;
}

static void look_in_turn(nbp_watch *watch, int64_t now_ns) {
    size_t count = watch->workers.count, readings = 0;
    for (size_t step = 0; step < Py_MIN(count, LOOKS_PER_SAMPLE) && readings < READINGS_PER_SAMPLE;
         step++) {
        watch->next = (watch->next + 1) % count;
        nbp_worker *worker = &watch->workers.items[watch->next];
        readings += nbp_worker_look(worker, &watch->tools, now_ns);
        watch->have_run |= worker->cpu_ns > worker->earlier_cpu_ns && !worker->is_helper;
    }
    drop_ended(watch);
}

/* A shell, `make` or `timeout` sleeps in many ways, but always has a child. */
static void find_parents(nbp_watch *watch) {
    nbp_map_clear(&watch->is_parent);
    for (size_t at = 0; watch->workers.count > 1 && at < watch->workers.count; at++) {
        const nbp_worker *worker = &watch->workers.items[at];
        if (worker->claim != NBP_WORKER_IDLES) {
            nbp_map_put(&watch->is_parent, (uint64_t)worker->status.parent_id, 1);
        }
    }
}

/* How likely it is that the cell waits for this worker; 0 if it is idle. With equal claims, one
 * that the profile set to work comes before one that was at work anyway. After that, one that only
 * waits for another process, outside own code, comes behind the others. */
static int rank_of(const nbp_watch *watch, const nbp_worker *worker) {
    if (worker->claim == NBP_WORKER_IDLES) {
        return 0;
    }
    bool is_behind =
        worker->claim == NBP_WORKER_WAITS && !worker->blamed &&
        (worker->awaits_another || nbp_map_get(&watch->is_parent, (uint64_t)worker->id));
    return (int)worker->claim * 4 + !worker->is_background * 2 + !is_behind;
}

/* Workers with an equal claim take turns. */
static const nbp_worker *awaited_worker(nbp_watch *watch) {
    int best = 1;
    size_t ties = 0;
    find_parents(watch);
    for (size_t at = 0; at < watch->workers.count; at++) {
        int rank = rank_of(watch, &watch->workers.items[at]);
        ties = rank > best ? 1 : ties + (rank == best);
        best = Py_MAX(best, rank);
    }
    for (size_t at = 0, left = ties ? watch->turn++ % ties : 0; ties; at++) {
        if (rank_of(watch, &watch->workers.items[at]) == best && left-- == 0) {
            return &watch->workers.items[at];
        }
    }
    return NULL;
}

/* `alone` is the only one of its pool that is at work, or NULL. */
static bool straggles(nbp_watch *watch, const nbp_worker *alone, int64_t now_ns) {
    if (!alone || alone->id != watch->alone_id) {
        watch->alone_id = alone ? alone->id : 0;
        watch->alone_since_ns = now_ns;
    }
    return now_ns - watch->alone_since_ns >= LEAST_STRAGGLING_NS;
}

static nbp_worker_sighting sum_up(nbp_watch *watch, uint32_t cell_frame, int64_t now_ns) {
    nbp_worker_sighting seen = {
        .exist = true, .have_run = watch->have_run, .has_cluster = watch->has_cluster};
    watch->most_busy = cell_frame == watch->cell_frame ? watch->most_busy : 0;
    watch->cell_frame = cell_frame;
    const nbp_worker *awaited = awaited_worker(watch);
    if (!awaited) {
        watch->alone_id = 0;
        return seen;
    }
    for (size_t at = 0; at < watch->workers.count; at++) {
        const nbp_worker *each = &watch->workers.items[at];
        if (each->pool == awaited->pool) {
            const nbp_worker_process *row = &watch->log.processes.items[each->row - 1];
            seen.wait.busy += each->claim == NBP_WORKER_WORKS;
            seen.wait.count += !each->status.has_ended && (row->cpu_ns || row->is_new);
        }
    }
    seen.claim = awaited->claim;
    seen.is_background = awaited->is_background;
    seen.wait.stack = awaited->blamed;
    seen.wait.task = awaited->task;
    seen.wait.activity = awaited->activity;
    watch->most_busy = Py_MAX(watch->most_busy, seen.wait.busy);
    seen.wait.count = Py_MAX(Py_MAX(seen.wait.count, watch->most_busy), 1);
    bool is_alone =
        seen.wait.activity == NBP_WORKERS_RUN && seen.wait.busy == 1 && seen.wait.count > 1;
    if (straggles(watch, is_alone ? awaited : NULL, now_ns)) {
        seen.wait.activity = NBP_WORKERS_STRAGGLE;
    }
    return seen;
}

nbp_worker_sighting nbp_watch_look(void *context, uint32_t cell_frame) {
    nbp_watch *watch = context;
    pthread_mutex_lock(&watch->lock);
    int64_t now_ns = nbp_monotonic_ns() - watch->start_ns;
    nbp_worker_sighting seen = {.has_cluster = watch->has_cluster};
    if (watch->workers.count || nbp_children_exist()) {
        look_in_turn(watch, now_ns);
        find_new_workers(watch, now_ns);
        seen = sum_up(watch, cell_frame, now_ns);
    } else {
        watch->checked_ns = now_ns;
    }
    pthread_mutex_unlock(&watch->lock);
    return seen;
}

void nbp_watch_stop(nbp_watch *watch, int64_t run_ns) {
    pthread_mutex_lock(&watch->lock);
    if (watch->is_running && nbp_children_exist() && nbp_newest_process_id() != watch->newest_id) {
        find_workers(watch, run_ns);
    }
    for (size_t at = 0; watch->is_running && at < watch->workers.count; at++) {
        nbp_worker_finish(&watch->workers.items[at], &watch->tools, run_ns);
    }
    if (watch->is_running) {
        drop_ended(watch);
        watch->log.unseen_cpu_ns += Py_MAX(nbp_children_reaped_cpu_ns() - watch->reaped_cpu_ns, 0);
        watch->log.is_full |= watch->tools.reader.codes.is_full || watch->arena.is_full;
    }
    watch->is_running = false;
    pthread_mutex_unlock(&watch->lock);
}
