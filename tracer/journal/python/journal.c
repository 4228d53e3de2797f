#include "tracer/journal/python/journal.h"

#include "tracer/linux/cpu.h"
#include "tracer/linux/descriptors.h"
#include "tracer/recording/background.h"
#include "tracer/recording/clock.h"

enum {
    FIRST_SAMPLE_NS = 5000000,
    /* Starting a recording is dear where there are many workers to list. So the first sample waits
     * this many times as long as the last start took, up to a limit. */
    WAIT_PER_START = 10,
    LATEST_FIRST_SAMPLE_NS = 250000000,
    /* The record is rewritten after as long as a cell has run so far, between two limits. The
     * kernel's crash handler waits longer than the upper one. */
    LEAST_RECORD_NS = 20000000,
    MOST_RECORD_NS = 100000000,
    MOST_RECORD_WAIT_NS = 100000000,
};

static struct {
    nbp_background *thread;
    bool is_forked;

    pthread_mutex_t lock;
    pthread_cond_t recorded;
    nbp_watched_cell *cells; /* the oldest first */
    bool is_dormant, has_had_cells;
    uint64_t endings, recorded_endings;   /* of long cells */
    nbp_spot growers[NBP_STATUS_GROWERS]; /* of the cells that have ended */
    bool has_record;
    int error;

    /* The thread's own. */
    nbp_usage_reading reading;
    int64_t first_sample_ns, record_due_ns;
    bool is_following;
    nbp_status status;
    nbp_status_file file;
} journal = {.lock = PTHREAD_MUTEX_INITIALIZER};

static nbp_usage_reading read_usage(int64_t now_ns) {
    return (nbp_usage_reading){now_ns, nbp_program_cpu_ns(), nbp_resident_bytes()};
}

static void engage(nbp_watched_cell *cell) {
    int64_t before_ns = nbp_thread_cpu_ns();
    nbp_watched_cell_engage(cell);
    int64_t wait_ns = (nbp_thread_cpu_ns() - before_ns) * WAIT_PER_START;
    journal.first_sample_ns = Py_MIN(Py_MAX(wait_ns, FIRST_SAMPLE_NS), LATEST_FIRST_SAMPLE_NS);
    journal.record_due_ns = 0;
    memset(journal.file.quotes, 0, sizeof journal.file.quotes);
}

/* A cell takes the reading that is nearest to its start. Returns when it is next due. */
static int64_t attend(nbp_watched_cell *cell, int64_t now_ns) {
    if (!cell->before.ns) {
        bool is_nearer = llabs(cell->start_ns - journal.reading.ns) < now_ns - cell->start_ns;
        cell->before = is_nearer ? journal.reading : read_usage(now_ns);
        cell->due_ns = cell->start_ns + journal.first_sample_ns;
    }
    if (now_ns >= cell->due_ns && !cell->is_long) {
        engage(cell);
        now_ns = cell->due_ns;
    }
    if (now_ns >= cell->due_ns) {
        nbp_watched_cell_sample(cell);
    }
    return cell->due_ns;
}

static void describe(int64_t now_ns) {
    nbp_status *status = &journal.status;
    status->cell_count = 0;
    memcpy(status->growers, journal.growers, sizeof status->growers);
    int64_t rest_ns = MOST_RECORD_NS;
    for (const nbp_watched_cell *cell = journal.cells; cell; cell = cell->next) {
        if (cell->is_long && status->cell_count < NBP_STATUS_CELLS) {
            nbp_watched_cell_describe(cell, &status->cells[status->cell_count++]);
            nbp_watched_cell_add_growers(cell, 1, status->growers);
            rest_ns = Py_MIN(rest_ns, now_ns - cell->start_ns);
        }
    }
    journal.record_due_ns = now_ns + Py_MAX(rest_ns, LEAST_RECORD_NS);
}

/* A record that is out of date would say that an idle kernel was killed in a cell. */
static void write_record(uint64_t endings) {
    int cause = nbp_status_write(&journal.file, &journal.status);
    bool is_passing = cause == EMFILE || cause == ENFILE || cause == ENOMEM;
    if (cause && !is_passing) {
        unlink(journal.file.path);
    }
    pthread_mutex_lock(&journal.lock);
    if (cause && !is_passing) {
        journal.has_record = false;
        journal.error = cause == ENOENT ? 0 : cause; /* as the kernel shuts down */
    }
    journal.recorded_endings = endings;
    pthread_mutex_unlock(&journal.lock);
    pthread_cond_broadcast(&journal.recorded);
}

static int64_t take_turn(void *Py_UNUSED(context)) {
    pthread_mutex_lock(&journal.lock);
    int64_t now_ns = nbp_monotonic_ns(), next_ns = NBP_WHEN_WOKEN;
    bool has_long = false;
    for (nbp_watched_cell *cell = journal.cells; cell; cell = cell->next) {
        int64_t due_ns = attend(cell, now_ns);
        next_ns = Py_MIN(next_ns, due_ns);
        has_long |= cell->is_long;
    }
    /* While cells keep coming, it stays awake, which spares each of them a system call. */
    if (journal.has_had_cells && !journal.cells) {
        next_ns = now_ns + FIRST_SAMPLE_NS;
    }
    journal.has_had_cells = false;
    journal.is_dormant = next_ns > now_ns + 2 * (int64_t)FIRST_SAMPLE_NS;
    uint64_t endings = journal.endings;
    bool writes = journal.has_record && (endings != journal.recorded_endings ||
                                         (has_long && now_ns >= journal.record_due_ns));
    if (writes) {
        describe(now_ns);
    }
    pthread_mutex_unlock(&journal.lock);
    if (writes) {
        write_record(endings);
    }
    if (!has_long) {
        journal.reading = read_usage(nbp_monotonic_ns());
    }
    if (journal.is_following && !has_long) {
        nbp_cpu_roam();
    }
    journal.is_following = has_long;
    return next_ns;
}

/* The thread keeps opening files of /proc. A cell must not see those descriptors come and go. */
static void enter_thread(void *Py_UNUSED(context)) {
    nbp_cpu_wake_promptly("nbprof-cells");
    nbp_descriptors_leave();
}

static void free_strings(void) {
    free((void *)journal.file.path);
    free((void *)journal.file.heading);
    free((void *)journal.file.counter_path);
    journal.file.path = journal.file.heading = journal.file.counter_path = NULL;
}

bool nbp_journal_open(const char *path, const char *heading, const char *counter_path,
                      bool outlasts_forks) {
    if (journal.file.path || journal.is_forked) {
        return false;
    }
    if (!journal.first_sample_ns) {
        nbp_condition_init(&journal.recorded);
    }
    nbp_status_file *file = &journal.file;
    file->path = strdup(path);
    file->heading = strdup(heading);
    file->counter_path = strdup(counter_path);
    journal.has_record = *path;
    journal.is_dormant = true;
    journal.first_sample_ns = FIRST_SAMPLE_NS;
    nbp_job job = {.name = "nbprof-cells",
                   .turn = take_turn,
                   .enter = enter_thread,
                   .first_ns = NBP_WHEN_WOKEN,
                   .outlasts_forks = outlasts_forks};
    nbp_background *thread = NULL;
    if (file->path && file->heading && file->counter_path) {
        Py_BEGIN_ALLOW_THREADS
        thread = nbp_background_start(job);
        Py_END_ALLOW_THREADS
    }
    if (!(journal.thread = thread)) {
        free_strings();
    }
    return thread;
}

void nbp_journal_close(void) {
    nbp_background *thread = journal.thread;
    if (thread) {
        journal.thread = NULL;
        Py_BEGIN_ALLOW_THREADS
        nbp_background_stop(&thread);
        Py_END_ALLOW_THREADS
        free_strings();
    }
}

bool nbp_journal_is_open(void) {
    return journal.thread;
}

int nbp_journal_take_error(void) {
    pthread_mutex_lock(&journal.lock);
    int error = journal.error;
    journal.error = 0;
    pthread_mutex_unlock(&journal.lock);
    return error;
}

void nbp_journal_begin(nbp_watched_cell *cell, nbp_cell_text *text, int32_t timed_lines_above) {
    cell->text = text;
    cell->timed_lines_above = timed_lines_above;
    cell->awaiting_line = 0;
    cell->has_stopped = false;
    cell->before.ns = 0;
    cell->next = NULL;
    pthread_mutex_lock(&journal.lock);
    cell->start_ns = nbp_monotonic_ns();
    nbp_watched_cell **link = &journal.cells;
    while (*link) {
        link = &(*link)->next;
    }
    *link = cell;
    bool wakes = journal.is_dormant;
    journal.is_dormant = false;
    journal.has_had_cells = true;
    pthread_mutex_unlock(&journal.lock);
    if (wakes) {
        nbp_background_wake(journal.thread);
    }
}

void nbp_journal_note_await(nbp_watched_cell *cell, int32_t line) {
    pthread_mutex_lock(&journal.lock);
    cell->awaiting_line = line;
    pthread_mutex_unlock(&journal.lock);
}

void nbp_journal_stop(nbp_watched_cell *cell) {
    pthread_mutex_lock(&journal.lock);
    cell->has_stopped = true;
    pthread_mutex_unlock(&journal.lock);
}

/* A line counts for what the cell kept of it. Once memory is freed, nobody knows whose it was, so
 * the lines go that can no longer all be right. */
static void keep_growers(nbp_watched_cell *cell) {
    const nbp_resident_run *run = &cell->resident;
    int64_t kept_bytes = run->latest_bytes - run->start_bytes, sum_bytes = 0;
    if (kept_bytes > 0 && cell->growth.high_bytes > run->start_bytes) {
        double part = (double)kept_bytes / (double)(cell->growth.high_bytes - run->start_bytes);
        nbp_watched_cell_add_growers(cell, fmin(part, 1), journal.growers);
    }
    nbp_spot earlier[NBP_STATUS_GROWERS];
    memcpy(earlier, journal.growers, sizeof earlier);
    memset(journal.growers, 0, sizeof journal.growers);
    for (size_t at = 0; at < NBP_STATUS_GROWERS; at++) {
        if (sum_bytes + earlier[at].size_bytes <= run->latest_bytes) {
            sum_bytes += earlier[at].size_bytes;
            nbp_add_grower(journal.growers, &earlier[at]);
        }
    }
}

void nbp_journal_end(nbp_watched_cell *cell) {
    if (journal.is_forked) {
        return;
    }
    pthread_mutex_lock(&journal.lock);
    nbp_watched_cell **link = &journal.cells;
    while (*link != cell) {
        link = &(*link)->next;
    }
    *link = cell->next;
    if (cell->is_long) {
        nbp_resident_catch_up(&cell->resident);
        keep_growers(cell);
    }
    if (cell->is_long && journal.thread) {
        uint64_t endings = ++journal.endings;
        int64_t until_ns = nbp_monotonic_ns() + MOST_RECORD_WAIT_NS;
        nbp_background_wake(journal.thread);
        while (journal.has_record && journal.recorded_endings < endings &&
               nbp_condition_wait(&journal.recorded, &journal.lock, until_ns)) {
        }
    }
    pthread_mutex_unlock(&journal.lock);
    free(cell->text);
    cell->text = NULL;
}

void nbp_journal_after_fork(void) {
    journal.is_forked |= journal.file.path != NULL;
    journal.thread = NULL;
    pthread_mutex_init(&journal.lock, NULL);
}
