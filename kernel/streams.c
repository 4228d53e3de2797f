#include "kernel/streams.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json_write.h"
#include "kernel/capture.h"
#include "kernel/log.h"
#include "kernel/thread.h"
#include "kernel/wake.h"

enum {
    BATCH_MS = 40,
    /* Keeps a loop of flushes far below the 1,000 messages a second that Jupyter's server allows.
     */
    HURRY_MS = 10,
    CAPTURE_COUNT = 2,
};

struct nbp_streams {
    nbp_publisher *publisher;
    nbp_thread thread;
    int wake;
    atomic_bool closed;
    pthread_mutex_t lock; /* guards the rest, and is taken before the publisher's */
    nbp_capture captures[CAPTURE_COUNT];
    nbp_message *owner;
    nbp_text batch;
    int batch_descriptor;
    nbp_message *batch_parent;
    int64_t due_ms, hurried_ms;
    char scratch[NBP_CAPTURE_BYTES];
};

static void send_batch(nbp_streams *streams) {
    nbp_text *batch = &streams->batch;
    if (batch->size_bytes && streams->batch_parent) {
        nbp_draft draft = {.type = "stream", .parent = streams->batch_parent};
        nbp_text_format(&draft.content, "{\"name\":\"%s\",\"text\":",
                        streams->batch_descriptor == STDOUT_FILENO ? "stdout" : "stderr");
        nbp_json_quote(&draft.content, batch->bytes, batch->size_bytes);
        nbp_text_add(&draft.content, "}");
        nbp_publisher_send_draft(streams->publisher, &draft, NBP_NOW);
    } else {
        nbp_write_all(nbp_log_descriptor(), batch->bytes, batch->size_bytes);
    }
    if (batch->failed) {
        nbp_log("lost some output: out of memory");
    }
    nbp_text_free(batch);
    nbp_message_release(&streams->batch_parent);
}

static void append(nbp_streams *streams, int descriptor, nbp_message *parent, const char *bytes,
                   size_t size_bytes) {
    if (!size_bytes) {
        return;
    }
    if (descriptor != streams->batch_descriptor || parent != streams->batch_parent) {
        send_batch(streams);
    }
    if (!streams->batch.size_bytes) {
        streams->batch_descriptor = descriptor;
        streams->batch_parent = nbp_message_keep(parent);
        if (!streams->due_ms) {
            streams->due_ms = nbp_now_ms() + BATCH_MS;
            nbp_wake_set(streams->wake);
        }
    }
    nbp_text_append(&streams->batch, bytes, size_bytes);
    if (streams->batch.size_bytes >= NBP_BATCH_BYTES || streams->batch.failed) {
        send_batch(streams);
    }
}

static void watch_captures(const nbp_streams *streams, struct pollfd watched[CAPTURE_COUNT]) {
    for (int at = 0; at < CAPTURE_COUNT; at++) {
        watched[at] = (struct pollfd){.fd = streams->captures[at].read_end, .events = POLLIN};
    }
}

/* Reads only what was there at the start, so that a busy child cannot hold the caller. */
static void lock_and_drain(nbp_streams *streams) {
    struct pollfd watched[CAPTURE_COUNT];
    pthread_mutex_lock(&streams->lock);
    watch_captures(streams, watched);
    if (poll(watched, CAPTURE_COUNT, 0) == 0) {
        return;
    }
    for (nbp_capture *capture = streams->captures; capture < streams->captures + CAPTURE_COUNT;
         capture++) {
        for (size_t left = nbp_capture_waiting_bytes(capture), size_bytes = 1;
             left && size_bytes;) {
            size_bytes = nbp_capture_read(capture, streams->scratch);
            append(streams, capture->descriptor, streams->owner, streams->scratch, size_bytes);
            left -= size_bytes < left ? size_bytes : left;
        }
    }
}

void nbp_streams_write(nbp_streams *streams, int descriptor, nbp_message *parent, const char *bytes,
                       size_t size_bytes) {
    lock_and_drain(streams);
    append(streams, descriptor, parent ? parent : streams->owner, bytes, size_bytes);
    pthread_mutex_unlock(&streams->lock);
}

void nbp_streams_hurry(nbp_streams *streams) {
    lock_and_drain(streams);
    if (streams->batch.size_bytes) {
        int64_t now_ms = nbp_now_ms(), next_ms = streams->hurried_ms + HURRY_MS;
        if (now_ms >= next_ms) {
            send_batch(streams);
            streams->hurried_ms = now_ms;
        } else if (streams->due_ms > next_ms) {
            streams->due_ms = next_ms;
            nbp_wake_set(streams->wake);
        }
    }
    pthread_mutex_unlock(&streams->lock);
}

void nbp_streams_flush(nbp_streams *streams) {
    lock_and_drain(streams);
    send_batch(streams);
    pthread_mutex_unlock(&streams->lock);
}

void nbp_streams_end_characters(nbp_streams *streams) {
    lock_and_drain(streams);
    for (int at = 0; at < CAPTURE_COUNT; at++) {
        nbp_capture *capture = &streams->captures[at];
        append(streams, capture->descriptor, streams->owner, capture->cut, capture->cut_bytes);
        capture->cut_bytes = 0;
    }
    pthread_mutex_unlock(&streams->lock);
}

void nbp_streams_set_owner(nbp_streams *streams, nbp_message *owner) {
    lock_and_drain(streams);
    nbp_message *before = streams->owner;
    streams->owner = nbp_message_keep(owner);
    pthread_mutex_unlock(&streams->lock);
    nbp_message_release(&before);
}

nbp_message *nbp_streams_owner(nbp_streams *streams) {
    pthread_mutex_lock(&streams->lock);
    nbp_message *owner = nbp_message_keep(streams->owner);
    pthread_mutex_unlock(&streams->lock);
    return owner;
}

void nbp_streams_write_from_signal(nbp_streams *streams, const char *bytes, size_t size_bytes) {
    nbp_write_all(streams->captures[1].write_end, bytes, size_bytes);
}

static void *run(void *argument) {
    nbp_streams *streams = argument;
    struct pollfd watched[1 + CAPTURE_COUNT] = {{.fd = streams->wake, .events = POLLIN}};
    watch_captures(streams, watched + 1);
    while (!streams->closed) {
        /* While the client is behind, the pipes fill up, and that makes native writers wait. */
        if (!nbp_publisher_wait(streams->publisher, BATCH_MS)) {
            continue;
        }
        lock_and_drain(streams);
        int64_t left_ms = streams->due_ms - nbp_now_ms();
        if (left_ms <= 0) {
            send_batch(streams);
            streams->due_ms = 0;
        }
        pthread_mutex_unlock(&streams->lock);
        if (poll(watched, NBP_COUNT(watched), left_ms > 0 ? (int)left_ms : -1) > 0 &&
            watched[0].revents) {
            nbp_wake_clear(streams->wake);
        }
        for (size_t at = 0; at < NBP_COUNT(watched); at++) {
            if (watched[at].revents & POLLNVAL) {
                nbp_log("a cell closed the kernel's own descriptors; native output is lost");
                return NULL;
            }
        }
    }
    return NULL;
}

nbp_streams *nbp_streams_new(nbp_publisher *publisher, nbp_error *error) {
    nbp_streams *streams = calloc(1, sizeof *streams);
    if (!streams) {
        nbp_fail_memory(error);
        return NULL;
    }
    streams->publisher = publisher;
    pthread_mutex_init(&streams->lock, NULL);
    /* C's buffer would hold printf's text back until long after its cell. */
    fflush(stdout);
    setvbuf(stdout, NULL, _IONBF, 0);
    if ((streams->wake = nbp_wake_new(error)) < 0 ||
        !nbp_capture_start(&streams->captures[0], STDOUT_FILENO, error) ||
        !nbp_capture_start(&streams->captures[1], STDERR_FILENO, error) ||
        !nbp_thread_start(&streams->thread, run, streams, error)) {
        free(streams);
        return NULL;
    }
    return streams;
}

void nbp_streams_close(nbp_streams *streams) {
    for (int at = 0; at < CAPTURE_COUNT; at++) {
        nbp_capture_stop(&streams->captures[at]);
    }
    streams->closed = true;
    nbp_wake_set(streams->wake);
    nbp_thread_join(&streams->thread);
    nbp_streams_flush(streams);
}
