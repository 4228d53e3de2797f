/* Our subscription to CUPTI, through whichever of its two interfaces suits the process.
 *
 * V1 has one set of records for the whole process. V2 has one for each subscriber, so profilers can
 * run side by side. The first use of either rules out the other for good.
 *
 * One thread at a time, except that any may read a record. No GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_SUBSCRIPTION_H
#define NBP_TRACER_DEVICE_CUDA_SUBSCRIPTION_H

#include "base/error.h"
#include "tracer/device/cuda/api.h"
#include "tracer/device/cuda/clients.h"

typedef struct {
    nbp_cupti_callback *on_callback;
    nbp_cupti_request *on_buffer_request;
    nbp_cupti_complete *on_buffer_complete;
} nbp_cupti_receivers;

/* Subscribes, and registers `receivers`, which must last for ever. It takes V2 where CUPTI has it,
 * unless the process already uses V1, or only a client that needs V1 is loaded. */
bool nbp_cupti_subscribe(const nbp_cupti *cupti, const nbp_cupti_receivers *receivers,
                         nbp_cupti_clients clients, nbp_error *error);

/* Whether that failed because CUPTI has another subscriber. */
bool nbp_cupti_is_taken(void);

/* After such a failure: takes V1's records without subscribing, and so without callbacks. */
bool nbp_cupti_borrow(nbp_error *error);

/* Both do nothing without a subscription. The second is for one that CUPTI has ended itself. */
void nbp_cupti_unsubscribe(void);
void nbp_cupti_forget_subscription(void);

bool nbp_cupti_is_subscribed(void);

/* Whether the latest subscription was to V2. Any thread. */
bool nbp_cupti_is_v2(void);

/* Says that another subscriber has joined, and whether there may be one. Any thread. */
void nbp_cupti_mark_shared(void);
bool nbp_cupti_is_shared(void);

/* Turns a status of CUPTI's `function` into an error. */
bool nbp_cupti_check(int status, const char *function, nbp_error *error);

void nbp_cupti_enable_callback(uint32_t domain, uint32_t function);
bool nbp_cupti_set_kind(uint32_t kind, bool is_on, nbp_error *error);

/* Stops tracing one function, where CUPTI can. A refusal costs only speed. */
void nbp_cupti_leave_out(uint32_t domain, uint32_t function);

/* Both return CUPTI's status. */
int nbp_cupti_read_clock(uint64_t *reading);
int nbp_cupti_next_record(uint8_t *buffer, size_t valid_bytes, void **record);

/* How many records CUPTI has dropped since the last call. */
size_t nbp_cupti_take_dropped_count(void);

#endif
