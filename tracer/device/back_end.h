/* What a device back end provides. devices.c holds the table of them.
 *
 * A back end's state is global, like the interfaces that it hooks. None of this needs the GIL. */
#ifndef NBP_TRACER_DEVICE_BACK_END_H
#define NBP_TRACER_DEVICE_BACK_END_H

#include "base/text.h"
#include "tracer/device/ledger.h"

#include <pthread.h>

typedef struct {
    const char *name, *queue_noun;

    /* Loads the vendor's libraries and describes what it found, or says why it cannot start. */
    bool (*probe)(const nbp_device_settings *settings, nbp_text *found, nbp_error *error);

    /* Gets ready to record. What keeps it from measuring goes into a note. `settings` and `ledger`
     * last until `stop`. */
    void (*start)(const nbp_device_settings *settings, nbp_ledger *ledger);

    /* Hooks the vendors that the process has loaded by now, and loads none. Called after `start`
     * and whenever there may be new ones, until `flush`: on any thread, but one at a time. */
    void (*attach)(void);

    /* Takes no more work and waits for what is pending. Returns how long it waited. */
    int64_t (*flush)(void);

    /* Undoes `start`, with or without a `flush`. The ledger is not touched afterwards. */
    void (*stop)(void);

    /* In a forked child: drops the recording, without a lock or a call into the vendor's code. */
    void (*abandon)(void);

    /* For a snapshot: gives the ledger the work that has finished, and waits for none. NULL where
     * the vendor hands it over by itself. */
    void (*catch_up)(void);

    pthread_mutex_t *ledger_lock; /* what the back end holds while it writes to the ledger */
} nbp_back_end;

extern const nbp_back_end nbp_cuda_back_end, nbp_opencl_back_end;

#endif
