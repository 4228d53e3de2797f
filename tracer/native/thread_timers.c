#include "tracer/native/thread_timers.h"

#include "tracer/linux/proc.h"
#include "tracer/linux/thread_status.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_SAMPLE_NS = 500000,
    /* A thread that has computed for so long without a sample may be blocking the signal. */
    SILENCE_NS = 40000000,
};

static bool blocks_signal(long id, int number) {
    char status[4096];
    nbp_proc_read(status, sizeof status, "/proc/self/task/%ld/status", id);
    const char *mask = strstr(status, "\nSigBlk:");
    return mask && strtoull(mask + strlen("\nSigBlk:"), NULL, 16) >> (number - 1) & 1;
}

/* By system call, which needs no librt on an older glibc. */
static bool start_timer(nbp_thread_timers *self, size_t at, long id) {
    nbp_thread_timer *each = &self->all.items[at];
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = self->signal,
                             .sigev_value.sival_int = (int)at,
                             ._sigev_un._tid = (pid_t)id};
    struct itimerspec period = {{self->period_ns / 1000000000, self->period_ns % 1000000000},
                                {0, FIRST_SAMPLE_NS}};
    if (syscall(SYS_timer_create, nbp_thread_status_clock(id), &event, &each->timer) != 0) {
        self->refusal = errno;
        return false;
    }
    syscall(SYS_timer_settime, each->timer, 0, &period, NULL);
    return self->has_had_timer = each->has_timer = true;
}

static void stop_timer(nbp_thread_timer *each) {
    if (each->has_timer) {
        syscall(SYS_timer_delete, each->timer);
    }
    *each = (nbp_thread_timer){.last_census = each->last_census};
}

/* A thread that blocks the signal gets no timer. The signal would stay pending, and then cut short
 * a call that unblocks it, such as ppoll or sigwait. Every thread starts like that for a moment, so
 * it is tried again, ever more rarely. */
static void tend(nbp_thread_timers *self, size_t at, int64_t cpu_ns) {
    nbp_thread_timer *each = &self->all.items[at];
    nbp_timed_thread *thread = &nbp_captures_threads(self->captures)[at];
    int64_t unsampled_ns = cpu_ns - thread->sampled_cpu_ns;
    if (each->has_timer) {
        if (unsampled_ns > SILENCE_NS + self->period_ns &&
            blocks_signal(thread->id, self->signal)) {
            stop_timer(each);
        }
    } else if (cpu_ns >= each->next_try_cpu_ns) {
        if (unsampled_ns > SILENCE_NS) {
            unsampled_ns = SILENCE_NS; /* its first sample must not stand for all of that */
            thread->sampled_cpu_ns = cpu_ns - unsampled_ns;
        }
        if (blocks_signal(thread->id, self->signal) || !start_timer(self, at, thread->id)) {
            each->next_try_cpu_ns = cpu_ns + unsampled_ns + 1;
        }
    }
}

/* Returns its position plus one, or 0 when there is no room. */
static size_t add_thread(nbp_thread_timers *self, long id, int64_t cpu_ns) {
    nbp_timed_thread *threads = nbp_captures_threads(self->captures);
    size_t at = 0;
    while (at < self->all.count && threads[at].id) {
        at++;
    }
    if (at == NBP_MOST_TIMED_THREADS || (at == self->all.count && !nbp_array_push(&self->all)) ||
        !nbp_map_put(&self->by_id, (uint64_t)id, at + 1)) {
        return 0;
    }
    threads[at].sampled_cpu_ns = self->censuses == 1 ? cpu_ns : 0;
    threads[at].python_state = NULL;
    threads[at].id = id;
    return at + 1;
}

static void meet(nbp_thread_timers *self, long id) {
    int64_t cpu_ns = id > 0 ? nbp_thread_status_cpu_ns(id) : -1;
    size_t position = nbp_map_get(&self->by_id, (uint64_t)id);
    if (cpu_ns >= 0 && (position || (position = add_thread(self, id, cpu_ns)))) {
        self->all.items[position - 1].last_census = self->censuses;
        self->all.items[position - 1].cpu_ns = cpu_ns;
    }
}

static void list_threads(nbp_thread_timers *self) {
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        self->refusal = errno;
        return;
    }
    _Alignas(struct dirent64) char entries[4096];
    for (long size_bytes;
         (size_bytes = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size_bytes;) {
            const char *entry = entries + at;
            unsigned short entry_bytes;
            memcpy(&entry_bytes, entry + offsetof(struct dirent64, d_reclen), sizeof entry_bytes);
            meet(self, strtol(entry + offsetof(struct dirent64, d_name), NULL, 10));
            at += entry_bytes;
        }
    }
    close(folder);
}

/* A listing can skip a thread while others end, so its clock has the last word. */
static void drop_ended(nbp_thread_timers *self) {
    nbp_timed_thread *threads = nbp_captures_threads(self->captures);
    for (size_t at = 0; at < self->all.count; at++) {
        if (threads[at].id && self->all.items[at].last_census != self->censuses &&
            nbp_thread_status_cpu_ns(threads[at].id) < 0) {
            stop_timer(&self->all.items[at]);
            nbp_map_remove(&self->by_id, (uint64_t)threads[at].id);
            threads[at].id = 0;
        }
    }
}

static void stop_all(nbp_thread_timers *self) {
    for (size_t at = 0; at < self->all.count; at++) {
        stop_timer(&self->all.items[at]);
    }
}

bool nbp_thread_timers_update(nbp_thread_timers *self) {
    if (!nbp_captures_have_signal(self->captures)) {
        stop_all(self);
        self->signal = nbp_captures_claim_signal(self->captures);
    }
    if (self->signal) {
        self->censuses++;
        list_threads(self);
        drop_ended(self);
    }
    return self->signal;
}

void nbp_thread_timers_start(nbp_thread_timers *self) {
    for (size_t at = 0; self->signal && at < self->all.count; at++) {
        if (self->all.items[at].last_census == self->censuses) {
            tend(self, at, self->all.items[at].cpu_ns);
        }
    }
}

void nbp_thread_timers_count_from_now(const nbp_thread_timers *self) {
    nbp_timed_thread *threads = nbp_captures_threads(self->captures);
    for (size_t at = 0; at < self->all.count; at++) {
        int64_t cpu_ns = threads[at].id ? nbp_thread_status_cpu_ns(threads[at].id) : -1;
        if (cpu_ns >= 0) {
            threads[at].sampled_cpu_ns = cpu_ns;
        }
    }
}

nbp_timed_thread *nbp_thread_timers_find(const nbp_thread_timers *self, long id) {
    size_t position = nbp_map_get(&self->by_id, (uint64_t)id);
    return position ? &nbp_captures_threads(self->captures)[position - 1] : NULL;
}

void nbp_thread_timers_stop(nbp_thread_timers *self) {
    stop_all(self);
    nbp_array_free(&self->all);
    nbp_map_free(&self->by_id);
}
