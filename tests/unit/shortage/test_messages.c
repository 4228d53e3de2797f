/* The kernel's messages, when memory runs out. */
#include "kernel/session.h"
#include "tests/unit/shortage/sweep.h"

static const char *content;

static bool answer(nbp_session *session, const nbp_message *request, nbp_error *error) {
    nbp_draft draft = {.type = "comm_msg", .parent = request, .to_sender = true};
    nbp_frames frames = nbp_session_encode(session, &draft);
    bool failed = frames.failed;
    nbp_frames_free(&frames);
    return !failed || nbp_fail_memory(error);
}

static bool try_exchange(nbp_error *error) {
    static const nbp_connection connection = {.key = "k", .signature_scheme = "hmac-sha256"};
    nbp_session session = {0};
    if (!nbp_session_open(&session, &connection, error)) {
        return false;
    }
    nbp_draft draft = {.type = "comm_msg"};
    nbp_text_add(&draft.content, content);
    nbp_frames frames = nbp_session_encode(&session, &draft);
    nbp_frames_copy(&frames, "buffer", 6);
    nbp_message *request = nbp_message_decode(&frames, session.signer, error);
    bool done = request && answer(&session, request, error);
    nbp_message_release(&request);
    nbp_signer_destroy(&session.signer);
    return done;
}

static bool try_parent(nbp_error *error) {
    static const char header[] = "{\"msg_id\":\"1\"}";
    nbp_message *parent = nbp_message_from_header(header, sizeof header - 1, error);
    bool done = parent != NULL;
    nbp_message_release(&parent);
    return done;
}

static bool try_connection(nbp_error *error) {
    static const char json[] =
        "{\"shell_port\":1,\"control_port\":2,\"stdin_port\":3,\"hb_port\":4,"
        "\"iopub_port\":5,\"key\":\"a key of more than sixteen bytes\"}";
    nbp_connection connection;
    return nbp_connection_parse(&connection, json, sizeof json - 1, error);
}

static void decoding_and_answering(void **state) {
    (void)state;
    content = "{\"comm_id\":\"a name of more than sixteen bytes\",\"data\":{\"a\":[1,null,\"b\"]}}";
    sweep(try_exchange);
    content = "{\"lone\":\"\\ud800\"}";
    sweep(try_exchange);
    sweep(try_parent);
}

static void reading_a_connection_file(void **state) {
    (void)state;
    sweep(try_connection);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(decoding_and_answering),
                                       cmocka_unit_test(reading_a_connection_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
