/* The iopub channel: sends in order, holds what a slow client has no room for, welcomes
 * subscribers, and gives up on a client that has stalled.
 *
 * Any thread, no GIL. It has a thread of its own. Sending never blocks: whoever can flood asks
 * nbp_publisher_wait for room. */
#ifndef NBP_KERNEL_PUBLISHER_H
#define NBP_KERNEL_PUBLISHER_H

#include "kernel/channel.h"
#include "kernel/session.h"

enum {
    NBP_BACKLOG_BYTES = 8 << 20,
    NBP_STALL_MS = 10000
};

typedef struct nbp_publisher nbp_publisher;

nbp_publisher *nbp_publisher_new(nbp_channel *iopub, nbp_session *session, int stall_ms,
                                 nbp_error *error);

/* Gives the backlog a moment to leave, then closes the channel. Later messages are dropped. */
void nbp_publisher_close(nbp_publisher *publisher);
void nbp_publisher_destroy(nbp_publisher **publisher);

typedef enum {
    NBP_NOW,
    /* With the next message, or in a few milliseconds. A short cell's busy, execute_input and idle
     * then wake the client once, not three times, and a loop of displays goes in bursts. */
    NBP_SOON,
    NBP_SOON_OUTPUT, /* as NBP_SOON, or at nbp_publisher_send_output if that is earlier */
} nbp_urgency;

/* Takes `frames`. */
void nbp_publisher_send(nbp_publisher *publisher, nbp_frames *frames, nbp_urgency urgency);
void nbp_publisher_send_draft(nbp_publisher *publisher, nbp_draft *draft, nbp_urgency urgency);

/* Sends the output that is being held back, unless a client has no room for it. */
void nbp_publisher_send_output(nbp_publisher *publisher);

/* Whether the backlog is within its limit, now or within `timeout_ms`. */
bool nbp_publisher_wait(nbp_publisher *publisher, int timeout_ms);

#endif
