/* The queues in which requests wait for Python: one for each thread that serves them.
 *
 * Any thread, no GIL. The subshells' follow "Kernel subshells" in the Jupyter messaging spec. */
#ifndef NBP_KERNEL_LANES_H
#define NBP_KERNEL_LANES_H

#include <pthread.h>

#include "kernel/session.h"

#define NBP_MAIN_LANE "main"
#define NBP_SERVICE_LANE "service" /* for the subshells whose threads are to be started */
#define NBP_DEBUG_LANE "debug"

enum {
    NBP_MAX_SUBSHELLS = 128
};

typedef struct nbp_lane nbp_lane;

typedef struct {
    pthread_mutex_t lock;
    nbp_lane *first;
} nbp_lanes;

bool nbp_lanes_add(nbp_lanes *lanes, const char *name, bool is_subshell, nbp_error *error);

/* Queues a new reference to `request`. Returns false if there is no such lane, or it is closed. */
bool nbp_lanes_post(nbp_lanes *lanes, const char *name, bool is_subshell, nbp_message *request);

/* The subshell takes no more requests, and ends after those it has. False if there is none. */
bool nbp_lanes_close_subshell(nbp_lanes *lanes, const char *name);

/* Appends the open subshells' names as a JSON array. */
void nbp_lanes_list_subshells(nbp_lanes *lanes, nbp_text *json);

/* Closes every lane and marks all that waits in them as aborted. */
void nbp_lanes_close_all(nbp_lanes *lanes);

/* Gives the oldest lane that has no thread yet to the one that will serve and destroy it. */
nbp_lane *nbp_lanes_claim(nbp_lanes *lanes);

void nbp_lane_destroy(nbp_lane **lane);

/* Readable while a request waits, and once the lane is closed, unless it has been muted. */
int nbp_lane_descriptor(const nbp_lane *lane);

/* The oldest request, or NULL. */
nbp_message *nbp_lane_take(nbp_lane *lane);
bool nbp_lane_has_ended(nbp_lane *lane);

/* The oldest comm message, past any other requests. Without one it returns NULL, and with `mute`
 * mutes the descriptor until the next comm message or `nbp_lane_unmute`. */
nbp_message *nbp_lane_take_comm(nbp_lane *lane, bool mute);
void nbp_lane_unmute(nbp_lane *lane);

/* Marks the execute requests that wait now as aborted. */
void nbp_lane_abort_waiting(nbp_lane *lane);

#endif
