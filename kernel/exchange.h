/* One request from start to end: busy, the reply, idle, and who owns native output meanwhile.
 *
 * Any thread, no GIL. Follows "Request-Reply" in the Jupyter messaging spec. */
#ifndef NBP_KERNEL_EXCHANGE_H
#define NBP_KERNEL_EXCHANGE_H

#include "kernel/kernel.h"

void nbp_exchange_begin(nbp_kernel *kernel, nbp_message *request);

/* Takes `content`, and sends it if the message is a request. `status` is the content's own. */
void nbp_exchange_reply(nbp_kernel *kernel, const nbp_message *request, const char *status,
                        nbp_text *content);
void nbp_exchange_reply_error(nbp_kernel *kernel, const nbp_message *request, const char *name,
                              const char *cause);
void nbp_exchange_end(nbp_kernel *kernel, const nbp_message *request);

/* Begins the lane's next request that needs Python and returns it, or NULL. */
nbp_message *nbp_exchange_take(nbp_kernel *kernel, nbp_lane *lane);

/* Begins the next comm message while the lane's thread is still on an earlier request, which may be
 * waiting for it. Returns it, or NULL. `mute` is nbp_lane_take_comm's. */
nbp_message *nbp_exchange_take_aside(nbp_kernel *kernel, nbp_lane *lane, bool mute);

/* Ends what was taken: its output, then the reply, then idle. With `abort_waiting`, the cells
 * behind it in the lane do not run. */
void nbp_exchange_finish(nbp_kernel *kernel, nbp_lane *lane, nbp_message *request,
                         const char *status, nbp_text *content, bool abort_waiting);

#endif
