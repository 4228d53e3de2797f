/* The log that a cluster's worker sends. Whatever part of it is accepted becomes a profile. */
#include "tests/fuzz/worker_profile.h"
#include "tracer/workers/log_transfer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
    char *text = strndup((const char *)data, size_bytes);
    nbp_worker_log log = {.most_spans = 100};
    nbp_error error = {0};
    require_verdict(nbp_worker_log_add(&log, text, "host", -5, &error), &error);
    require_sound_profile(&log);
    nbp_worker_log_free(&log);
    free(text);
    return 0;
}
