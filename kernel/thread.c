#include "kernel/thread.h"

#include <poll.h>
#include <string.h>
#include <time.h>

#include "base/pthreads.h"

bool nbp_thread_start(nbp_thread *thread, void *(*run)(void *), void *argument, nbp_error *error) {
    int failure = nbp_pthread_create(&thread->id, run, argument);
    thread->running = !failure;
    return !failure ||
           nbp_fail(error, NBP_ERROR_SYSTEM, "cannot start a thread: %s", strerror(failure));
}

void nbp_thread_join(nbp_thread *thread) {
    if (thread->running) {
        pthread_join(thread->id, NULL);
        thread->running = false;
    }
}

int64_t nbp_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void nbp_sleep_ms(int duration_ms) {
    poll(NULL, 0, duration_ms);
}
