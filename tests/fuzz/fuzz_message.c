/* A wire message, with one frame on each line. A signature that reads "sign" is made right. */
#include <string.h>

#include "base/json_write.h"
#include "base/utf8.h"
#include "kernel/session.h"
#include "tests/fuzz/target.h"

static nbp_frames split(const char *at, const char *end) {
    nbp_frames frames = {0};
    while (at < end) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        nbp_frames_copy(&frames, at, (size_t)((newline ? newline : end) - at));
        at = newline ? newline + 1 : end;
    }
    return frames;
}

static bool sign(nbp_frames *frames, const nbp_signer *signer) {
    for (size_t at = 0; at + NBP_SIGNED_PARTS < frames->list.count; at++) {
        nbp_text *frame = &frames->list.items[at];
        if (strcmp(nbp_text_string(frame), "sign") == 0) {
            char signature[NBP_SIGNATURE_CAPACITY];
            REQUIRE(nbp_signer_sign(signer, frame + 1, signature));
            frame->size_bytes = 0;
            nbp_text_add(frame, signature);
            return true;
        }
    }
    return false;
}

/* Whatever was accepted can be answered, and the answer names it as its parent. */
static void answer(nbp_session *session, const nbp_message *request) {
    nbp_draft draft = {.type = request->type, .parent = request, .to_sender = true};
    nbp_frames frames = nbp_session_encode(session, &draft);
    nbp_message *reply = nbp_message_decode(&frames, session->signer, NULL);
    REQUIRE(reply && reply->delimiter_at == request->delimiter_at);
    REQUIRE(json_equal(reply->parent_header, request->header));
    nbp_message_release(&reply);
}

static void decode(nbp_session *session, const char *bytes, size_t size_bytes, bool is_keyed) {
    /* The second round is a replay. */
    for (int round = 0; round <= is_keyed; round++) {
        nbp_frames frames = split(bytes, bytes + size_bytes);
        bool is_signed = is_keyed && sign(&frames, session->signer);
        nbp_error error = {0};
        nbp_message *message = nbp_message_decode(&frames, session->signer, &error);
        require_verdict(message, &error);
        REQUIRE(!frames.list.items);
        if (message) {
            REQUIRE(!is_keyed || (is_signed && round == 0));
            answer(session, message);
        }
        nbp_message_release(&message);
    }
}

/* Any bytes that a cell prints become valid JSON, and valid UTF-8 is unchanged. */
static void quote(const char *bytes, size_t size_bytes) {
    nbp_text json = {0};
    nbp_json_quote(&json, bytes, size_bytes);
    json_t *read = json_loadb(json.bytes, json.size_bytes, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    json_t *original = json_stringn(bytes, size_bytes);
    REQUIRE(json_is_string(read) && (!original || json_equal(read, original)));
    REQUIRE(!original || nbp_utf8_whole_bytes(bytes, size_bytes) == size_bytes);
    json_decref(original);
    json_decref(read);
    nbp_text_free(&json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
    static const nbp_connection connections[] = {{.key = ""},
                                                 {.key = "k", .signature_scheme = "hmac-sha256"}};
    for (size_t at = 0; at < NBP_COUNT(connections); at++) {
        nbp_session session = {0};
        REQUIRE(nbp_session_open(&session, &connections[at], NULL));
        decode(&session, (const char *)data, size_bytes, *connections[at].key);
        nbp_signer_destroy(&session.signer);
    }
    quote((const char *)data, size_bytes);
    return 0;
}
