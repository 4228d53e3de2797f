#include "kernel/exchange.h"

#include <stdio.h>
#include <string.h>

#include "base/json_write.h"

enum {
    /* Lets the rest of a "Run All" arrive behind a first cell that failed at once. */
    ABORT_GRACE_MS = 10
};

static void publish_status(nbp_kernel *kernel, const nbp_message *request, bool busy) {
    nbp_draft draft = {.type = "status", .parent = request};
    nbp_text_format(&draft.content, "{\"execution_state\":\"%s\"}", busy ? "busy" : "idle");
    nbp_publisher_send_draft(kernel->publisher, &draft, busy ? NBP_SOON : NBP_NOW);
}

void nbp_exchange_begin(nbp_kernel *kernel, nbp_message *request) {
    nbp_format_now(request->started);
    publish_status(kernel, request, true);
}

void nbp_exchange_end(nbp_kernel *kernel, const nbp_message *request) {
    publish_status(kernel, request, false);
}

void nbp_exchange_reply(nbp_kernel *kernel, const nbp_message *request, const char *status,
                        nbp_text *content) {
    const char *suffix = strrchr(request->type, '_');
    if (!suffix || strcmp(suffix, "_request") != 0) {
        nbp_text_free(content);
        return;
    }
    char type[64];
    snprintf(type, sizeof type, "%.*s_reply", (int)(suffix - request->type), request->type);
    nbp_draft draft = {.type = type, .parent = request, .to_sender = true, .content = *content};
    *content = (nbp_text){0};
    if (nbp_message_is(request, "execute_request")) {
        nbp_text_format(&draft.metadata, "{\"started\":\"%s\",\"status\":\"%s\"}", request->started,
                        status);
    }
    nbp_frames frames = nbp_session_encode(&kernel->session, &draft);
    nbp_channel_send(kernel->channels[request->port], &frames);
    nbp_frames_free(&frames);
}

/* Every execute_reply has the count, even for a cell that never reached Python. */
static void open_refusal(const nbp_kernel *kernel, const nbp_message *request, const char *status,
                         nbp_text *content) {
    nbp_text_format(content, "{\"status\":\"%s\"", status);
    if (nbp_message_is(request, "execute_request")) {
        nbp_text_format(content, ",\"execution_count\":%ld", kernel->execution_count);
    }
}

void nbp_exchange_reply_error(nbp_kernel *kernel, const nbp_message *request, const char *name,
                              const char *cause) {
    nbp_text content = {0};
    open_refusal(kernel, request, "error", &content);
    nbp_text_format(&content, ",\"traceback\":[],\"ename\":\"%s\",\"evalue\":", name);
    nbp_json_quote(&content, cause, strlen(cause));
    nbp_text_add(&content, "}");
    nbp_exchange_reply(kernel, request, "error", &content);
}

static bool runs_user_code(const nbp_message *request) {
    return nbp_message_is(request, "execute_request") || nbp_message_is(request, "comm_msg");
}

/* A descriptor does not say which thread wrote to it. Its output goes to the main shell's request
 * while there is one, else to a subshell's, else to the last cell. */
static void pass_output(nbp_kernel *kernel, nbp_message *request, bool begins) {
    if (!runs_user_code(request)) {
        return;
    }
    pthread_mutex_lock(&kernel->owner_lock);
    bool is_main = !request->subshell_id;
    if (is_main && !request->is_aside) {
        kernel->main_is_busy = begins;
    }
    /* Front ends send silent requests of their own, and show nothing that answers them. */
    if (is_main && begins && nbp_message_is(request, "execute_request") &&
        !json_is_true(json_object_get(request->content, "silent"))) {
        nbp_message_release(&kernel->last_cell);
        kernel->last_cell = nbp_message_keep(request);
    }
    if ((is_main || !kernel->main_is_busy) && (begins || request != kernel->last_cell)) {
        nbp_streams_set_owner(kernel->streams, begins ? request : kernel->last_cell);
    }
    pthread_mutex_unlock(&kernel->owner_lock);
}

nbp_message *nbp_exchange_take(nbp_kernel *kernel, nbp_lane *lane) {
    for (nbp_message *request; (request = nbp_lane_take(lane)); nbp_message_release(&request)) {
        if (nbp_message_is(request, "create_subshell_request")) {
            return request; /* already answered: only the thread is missing */
        }
        nbp_exchange_begin(kernel, request);
        nbp_text content = {0};
        if (request->aborted) {
            open_refusal(kernel, request, "aborted", &content);
            nbp_text_add(&content, "}");
        } else if (nbp_message_is(request, "kernel_info_request")) {
            nbp_text_add(&content, nbp_text_string(&kernel->info));
        } else {
            pass_output(kernel, request, true);
            return request;
        }
        nbp_exchange_reply(kernel, request, request->aborted ? "aborted" : "ok", &content);
        nbp_exchange_end(kernel, request);
    }
    return NULL;
}

nbp_message *nbp_exchange_take_aside(nbp_kernel *kernel, nbp_lane *lane, bool mute) {
    nbp_message *message = nbp_lane_take_comm(lane, mute);
    if (message) {
        message->is_aside = true;
        nbp_exchange_begin(kernel, message);
        pass_output(kernel, message, true);
    }
    return message;
}

void nbp_exchange_finish(nbp_kernel *kernel, nbp_lane *lane, nbp_message *request,
                         const char *status, nbp_text *content, bool abort_waiting) {
    /* An exception from a signal's handler may make Python try again after it has succeeded. */
    if (request->finished) {
        return;
    }
    request->finished = true;
    /* Text that is not UTF-8 may end in what looks like a character's start. */
    if (nbp_message_is(request, "execute_request") && !request->subshell_id) {
        nbp_streams_end_characters(kernel->streams);
    }
    nbp_streams_flush(kernel->streams);
    /* A console draws its next prompt on the reply, and later output would spoil that. */
    nbp_publisher_send_output(kernel->publisher);
    pass_output(kernel, request, false);
    /* Before the reply, so that a cell which is sent in answer to it runs. */
    if (abort_waiting) {
        nbp_sleep_ms(ABORT_GRACE_MS);
        nbp_lane_abort_waiting(lane);
    }
    nbp_exchange_reply(kernel, request, status, content);
    nbp_exchange_end(kernel, request);
    nbp_lane_unmute(lane);
}
