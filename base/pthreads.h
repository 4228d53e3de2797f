/* What POSIX threads leave to their user: a thread without signals, and waits on a steady clock.
 *
 * Any thread, no GIL. */
#ifndef NBP_BASE_PTHREADS_H
#define NBP_BASE_PTHREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The deadline of a wait that has none. */
#define NBP_WHEN_WOKEN INT64_MAX

/* Like pthread_create, but the thread has every signal blocked: the program's signals, such as
 * SIGINT, must reach the program's threads. Returns 0 or an error number. */
int nbp_pthread_create(pthread_t *thread, void *(*run)(void *), void *argument);

/* Conditions whose deadlines are on CLOCK_MONOTONIC. The wait returns false once the time is up. */
void nbp_condition_init(pthread_cond_t *condition);
bool nbp_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until_ns);

#endif
