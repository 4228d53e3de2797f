#include "kernel/publisher.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "kernel/log.h"
#include "kernel/thread.h"

enum {
    CLOSING_MS = 1000,
    SOON_MS = 3,
    ENTRY_OVERHEAD_BYTES = 1024, /* roughly what the allocations of a small message add to it */
};

typedef struct entry {
    struct entry *next;
    nbp_frames frames;
    size_t cost_bytes;
} entry;

struct nbp_publisher {
    nbp_channel *iopub;
    nbp_session *session;
    nbp_thread thread;
    int stall_ms;
    atomic_size_t backlog_bytes;
    pthread_mutex_t lock; /* guards the rest */
    entry *first, *last;
    bool holds_output;
    int64_t blocked_ms; /* since when the first entry has been refused, or 0 */
};

/* Returns how long to wait for room at most, or -1 when the backlog is gone. */
static int send_locked(nbp_publisher *publisher) {
    for (entry *held; (held = publisher->first);) {
        if (nbp_channel_send(publisher->iopub, &held->frames) == NBP_FULL) {
            int64_t now_ms = nbp_now_ms();
            publisher->blocked_ms = publisher->blocked_ms ? publisher->blocked_ms : now_ms;
            int64_t left_ms = publisher->blocked_ms + publisher->stall_ms - now_ms;
            if (left_ms > 0) {
                return (int)left_ms;
            }
            nbp_log("a client has stalled for %d seconds; it loses output until it reads again",
                    publisher->stall_ms / 1000);
            nbp_channel_send_past_full(publisher->iopub, &held->frames);
        }
        publisher->blocked_ms = 0;
        publisher->backlog_bytes -= held->cost_bytes;
        publisher->first = held->next;
        free(held);
    }
    publisher->holds_output = false;
    return -1;
}

static int send_backlog(nbp_publisher *publisher) {
    pthread_mutex_lock(&publisher->lock);
    int timeout_ms = send_locked(publisher);
    pthread_mutex_unlock(&publisher->lock);
    return timeout_ms;
}

/* While it is blocked, the backlog is our thread's to send. */
static void send_now_locked(nbp_publisher *publisher) {
    if (!publisher->blocked_ms && send_locked(publisher) >= 0) {
        nbp_channel_nudge(publisher->iopub, 0);
    }
}

void nbp_publisher_send(nbp_publisher *publisher, nbp_frames *frames, nbp_urgency urgency) {
    entry *held = malloc(sizeof *held);
    if (!held) {
        nbp_log("cannot send a message on iopub: out of memory");
        nbp_frames_free(frames);
        return;
    }
    *held = (entry){.frames = *frames, .cost_bytes = frames->size_bytes + ENTRY_OVERHEAD_BYTES};
    *frames = (nbp_frames){0};
    pthread_mutex_lock(&publisher->lock);
    publisher->backlog_bytes += held->cost_bytes;
    *(publisher->first ? &publisher->last->next : &publisher->first) = held;
    publisher->last = held;
    publisher->holds_output |= urgency == NBP_SOON_OUTPUT;
    if (urgency == NBP_NOW) {
        send_now_locked(publisher);
    } else if (publisher->first == held) {
        nbp_channel_nudge(publisher->iopub, SOON_MS);
    }
    pthread_mutex_unlock(&publisher->lock);
}

void nbp_publisher_send_output(nbp_publisher *publisher) {
    pthread_mutex_lock(&publisher->lock);
    if (publisher->holds_output) {
        send_now_locked(publisher);
    }
    pthread_mutex_unlock(&publisher->lock);
}

void nbp_publisher_send_draft(nbp_publisher *publisher, nbp_draft *draft, nbp_urgency urgency) {
    nbp_frames frames = nbp_session_encode(publisher->session, draft);
    nbp_publisher_send(publisher, &frames, urgency);
}

/* A subscription is the byte 1 and its topic. */
static void welcome(nbp_publisher *publisher, const nbp_text *event) {
    if (event->size_bytes && event->size_bytes <= NBP_MAX_HEADER_BYTES && event->bytes[0] == 1) {
        nbp_text topic = {.bytes = event->bytes + 1, .size_bytes = event->size_bytes - 1};
        nbp_draft draft = {.type = "iopub_welcome", .topic = &topic};
        nbp_text_add(&draft.content, "{\"subscription\":");
        nbp_json_quote(&draft.content, topic.bytes, topic.size_bytes);
        nbp_text_add(&draft.content, "}");
        nbp_publisher_send_draft(publisher, &draft, NBP_NOW);
    }
}

static void *run(void *argument) {
    nbp_publisher *publisher = argument;
    do {
        for (nbp_frames event = {0}; nbp_channel_receive(publisher->iopub, &event);) {
            if (event.list.count) {
                welcome(publisher, event.list.items);
            }
            nbp_frames_free(&event);
        }
    } while (nbp_channel_wait(publisher->iopub, send_backlog(publisher)));
    return NULL;
}

nbp_publisher *nbp_publisher_new(nbp_channel *iopub, nbp_session *session, int stall_ms,
                                 nbp_error *error) {
    nbp_publisher *publisher = malloc(sizeof *publisher);
    if (!publisher) {
        nbp_fail_memory(error);
        return NULL;
    }
    *publisher = (nbp_publisher){.iopub = iopub, .session = session, .stall_ms = stall_ms};
    pthread_mutex_init(&publisher->lock, NULL);
    if (!nbp_thread_start(&publisher->thread, run, publisher, error)) {
        nbp_publisher_destroy(&publisher);
    }
    return publisher;
}

/* Only a writer that is megabytes ahead waits here, so looking each millisecond is soon enough. */
static bool wait_for_backlog(nbp_publisher *publisher, size_t limit_bytes, int timeout_ms) {
    for (int waited_ms = 0; publisher->backlog_bytes > limit_bytes; waited_ms++) {
        if (waited_ms >= timeout_ms) {
            return false;
        }
        nbp_sleep_ms(1);
    }
    return true;
}

bool nbp_publisher_wait(nbp_publisher *publisher, int timeout_ms) {
    return wait_for_backlog(publisher, NBP_BACKLOG_BYTES, timeout_ms);
}

void nbp_publisher_close(nbp_publisher *publisher) {
    wait_for_backlog(publisher, 0, CLOSING_MS);
    nbp_channel_close(publisher->iopub);
    nbp_thread_join(&publisher->thread);
    send_backlog(publisher); /* which now only frees it */
}

void nbp_publisher_destroy(nbp_publisher **publisher) {
    if (*publisher) {
        nbp_publisher_close(*publisher);
        pthread_mutex_destroy(&(*publisher)->lock);
        free(*publisher);
        *publisher = NULL;
    }
}
