#include "kernel/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/json_write.h"

bool nbp_session_open(nbp_session *session, const nbp_connection *connection, nbp_error *error) {
    uint64_t random[2];
    if (getentropy(random, sizeof random) != 0) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "cannot get random bytes: %s", strerror(errno));
    }
    snprintf(session->id, sizeof session->id, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    session->signer = nbp_signer_new(connection->signature_scheme, connection->key, error);
    return session->signer;
}

void nbp_session_new_id(nbp_session *session, char id[NBP_ID_CAPACITY]) {
    snprintf(id, NBP_ID_CAPACITY, "%s_%llu", session->id, session->id_count++);
}

static int days_in_month(int month, int year) {
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* Not through gmtime: a child that is forked while one of our threads holds its lock would hang
 * at its first look at the time. */
void nbp_format_date(struct timespec time, char date[NBP_DATE_CAPACITY]) {
    int year = 1970, month = 1, day = (int)(time.tv_sec / 86400),
        second = (int)(time.tv_sec % 86400);
    for (int length; day >= (length = 337 + days_in_month(2, year)); year++) {
        day -= length;
    }
    for (int length; day >= (length = days_in_month(month, year)); month++) {
        day -= length;
    }
    snprintf(date, NBP_DATE_CAPACITY, "%d-%02d-%02dT%02d:%02d:%02d.%06dZ", year, month, day + 1,
             second / 3600, second / 60 % 60, second % 60, (int)(time.tv_nsec / 1000));
}

void nbp_format_now(char date[NBP_DATE_CAPACITY]) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    nbp_format_date(now, date);
}

static nbp_text make_header(nbp_session *session, const nbp_draft *draft) {
    char id[NBP_ID_CAPACITY], date[NBP_DATE_CAPACITY];
    nbp_session_new_id(session, id);
    nbp_format_now(date);
    nbp_text header = {0};
    const char *chosen_id = draft->id ? draft->id : id;
    nbp_text_add(&header, "{\"msg_id\":");
    nbp_json_quote(&header, chosen_id, strlen(chosen_id));
    nbp_text_format(&header,
                    ",\"session\":\"%s\",\"username\":\"kernel\",\"date\":\"%s\","
                    "\"version\":\"" NBP_PROTOCOL_VERSION "\",\"msg_type\":",
                    session->id, date);
    nbp_json_quote(&header, draft->type, strlen(draft->type));
    nbp_text_add(&header, "}");
    return header;
}

static void add_route(nbp_frames *frames, const nbp_draft *draft) {
    if (draft->to_sender) {
        for (size_t at = 0; at < draft->parent->delimiter_at; at++) {
            const nbp_text *identity = &draft->parent->frames.list.items[at];
            nbp_frames_copy(frames, identity->bytes, identity->size_bytes);
        }
    } else if (draft->topic) {
        nbp_frames_copy(frames, draft->topic->bytes, draft->topic->size_bytes);
    } else {
        nbp_frames_copy(frames, draft->type, strlen(draft->type));
    }
}

nbp_frames nbp_session_encode(nbp_session *session, nbp_draft *draft) {
    nbp_text parts[NBP_SIGNED_PARTS] = {
        make_header(session, draft), {0}, draft->metadata, draft->content};
    draft->metadata = draft->content = (nbp_text){0};
    if (draft->parent) {
        const nbp_text *header = nbp_message_part(draft->parent, NBP_HEADER);
        nbp_text_append(&parts[1], header->bytes, header->size_bytes);
    }
    for (int at = 0; at < NBP_SIGNED_PARTS; at++) {
        if (!parts[at].size_bytes) {
            nbp_text_add(&parts[at], "{}");
        }
    }
    char signature[NBP_SIGNATURE_CAPACITY];
    nbp_frames frames = {.failed = !nbp_signer_sign(session->signer, parts, signature)};
    add_route(&frames, draft);
    nbp_frames_copy(&frames, NBP_DELIMITER, strlen(NBP_DELIMITER));
    nbp_frames_copy(&frames, signature, strlen(signature));
    for (int at = 0; at < NBP_SIGNED_PARTS; at++) {
        nbp_frames_move(&frames, &parts[at]);
    }
    return frames;
}
