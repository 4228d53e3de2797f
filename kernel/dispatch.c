#include "kernel/dispatch.h"

#include "kernel/control.h"
#include "kernel/exchange.h"
#include "kernel/fields.h"
#include "kernel/log.h"

typedef struct {
    const char *type;
    nbp_port port;
    nbp_answer *answer; /* NULL: it waits for Python */
    nbp_field fields[10];
} route;

/* clang-format off */
#define NEEDS(name, type) {name, NBP_FIELD_##type, true}
#define TAKES(name, type) {name, NBP_FIELD_##type, false}

static const route routes[] = {
    {"execute_request", NBP_SHELL, NULL,
     {NEEDS("code", STRING), TAKES("silent", FLAG), TAKES("store_history", FLAG),
      TAKES("user_expressions", OBJECT), TAKES("allow_stdin", FLAG), TAKES("stop_on_error", FLAG)}},
    {"complete_request", NBP_SHELL, NULL, {NEEDS("code", STRING), TAKES("cursor_pos", INTEGER)}},
    {"inspect_request", NBP_SHELL, NULL,
     {NEEDS("code", STRING), TAKES("cursor_pos", INTEGER), TAKES("detail_level", INTEGER),
      TAKES("omit_sections", ARRAY)}},
    {"is_complete_request", NBP_SHELL, NULL, {NEEDS("code", STRING)}},
    {"history_request", NBP_SHELL, NULL,
     {NEEDS("hist_access_type", STRING), TAKES("output", FLAG), TAKES("raw", FLAG),
      TAKES("session", INTEGER), TAKES("start", INTEGER), TAKES("stop", INTEGER),
      TAKES("n", INTEGER), TAKES("pattern", STRING), TAKES("unique", FLAG)}},
    {"comm_info_request", NBP_SHELL, NULL, {TAKES("target_name", STRING)}},
    {"comm_open", NBP_SHELL, NULL, {NEEDS("comm_id", STRING), NEEDS("target_name", STRING)}},
    {"comm_msg", NBP_SHELL, NULL, {NEEDS("comm_id", STRING)}},
    {"comm_close", NBP_SHELL, NULL, {NEEDS("comm_id", STRING)}},
    /* Clients take its reply to mean that the shell is ready, so it waits its turn. */
    {"kernel_info_request", NBP_SHELL, NULL, {{0}}},
    {"shutdown_request", NBP_SHELL, nbp_answer_shutdown, {TAKES("restart", FLAG)}},

    {"kernel_info_request", NBP_CONTROL, nbp_answer_kernel_info, {{0}}},
    {"shutdown_request", NBP_CONTROL, nbp_answer_shutdown, {TAKES("restart", FLAG)}},
    {"interrupt_request", NBP_CONTROL, nbp_answer_interrupt, {{0}}},
    {"usage_request", NBP_CONTROL, nbp_answer_usage, {{0}}},
    {"create_subshell_request", NBP_CONTROL, nbp_answer_create_subshell, {{0}}},
    {"delete_subshell_request", NBP_CONTROL, nbp_answer_delete_subshell,
     {NEEDS("subshell_id", STRING)}},
    {"list_subshell_request", NBP_CONTROL, nbp_answer_list_subshell, {{0}}},
    {"debug_request", NBP_CONTROL, NULL,
     {NEEDS("command", STRING), NEEDS("seq", INTEGER), TAKES("arguments", OBJECT)}},

    {"input_reply", NBP_STDIN, NULL, {NEEDS("value", STRING)}},
};
/* clang-format on */

static const route *find_route(const nbp_message *message) {
    for (const route *row = routes; row < routes + NBP_COUNT(routes); row++) {
        if (row->port == message->port && nbp_message_is(message, row->type)) {
            return row;
        }
    }
    return NULL;
}

static bool hand_to_python(nbp_kernel *kernel, nbp_message *message, nbp_error *error) {
    if (message->port == NBP_STDIN) {
        return nbp_prompts_answer(&kernel->prompts, message) ||
               nbp_fail(error, NBP_ERROR_VALUE, "no input() is waiting for it");
    }
    if (message->port == NBP_SHELL && message->subshell_id) {
        return nbp_lanes_post(&kernel->lanes, message->subshell_id, true, message) ||
               nbp_fail(error, NBP_ERROR_VALUE, "there is no subshell \"%.80s\"",
                        message->subshell_id);
    }
    const char *lane = message->port == NBP_SHELL ? NBP_MAIN_LANE : NBP_DEBUG_LANE;
    return nbp_lanes_post(&kernel->lanes, lane, false, message) ||
           nbp_fail(error, NBP_ERROR_VALUE, "the kernel is shutting down");
}

static bool serve(nbp_kernel *kernel, const route *row, nbp_message *message, nbp_error *error) {
    if (!nbp_fields_check(row->fields, message->content, error)) {
        return false;
    }
    if (!row->answer) {
        return hand_to_python(kernel, message, error);
    }
    nbp_exchange_begin(kernel, message);
    row->answer(kernel, message);
    nbp_exchange_end(kernel, message);
    return true;
}

void nbp_dispatch(nbp_kernel *kernel, nbp_port port, nbp_frames *frames) {
    nbp_error error = {0};
    nbp_message *message = nbp_message_decode(frames, kernel->session.signer, &error);
    if (!message) {
        nbp_log("ignored a message on %s: %s", nbp_port_name(port), error.message);
        return;
    }
    message->port = port;
    const route *row = find_route(message);
    if (!row) {
        nbp_log("ignored a message on %s: its type \"%.80s\" is unknown", nbp_port_name(port),
                message->type);
    } else if (!serve(kernel, row, message, &error)) {
        nbp_log("ignored a message on %s: %s: %s", nbp_port_name(port), row->type, error.message);
        /* It was signed, so its sender is a client, which would otherwise wait for ever. */
        if (port != NBP_STDIN) {
            nbp_exchange_begin(kernel, message);
            nbp_exchange_reply_error(kernel, message, "ValueError", error.message);
            nbp_exchange_end(kernel, message);
        }
    }
    nbp_message_release(&message);
}
