#include "kernel/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zmq.h>

#include "kernel/crash.h"
#include "kernel/dispatch.h"
#include "kernel/log.h"

static void *listen_on(void *argument) {
    const nbp_listener *listener = argument;
    nbp_channel *channel = listener->kernel->channels[listener->port];
    do {
        for (nbp_frames frames = {0}; nbp_channel_receive(channel, &frames);) {
            if (listener->port == NBP_HEARTBEAT) {
                nbp_channel_send(channel, &frames);
            } else {
                nbp_dispatch(listener->kernel, listener->port, &frames);
            }
            nbp_frames_free(&frames);
        }
    } while (nbp_channel_wait(channel, -1));
    return NULL;
}

static bool start_listener(nbp_kernel *kernel, nbp_port port, nbp_error *error) {
    nbp_listener *listener = &kernel->listeners[port];
    *listener = (nbp_listener){.kernel = kernel, .port = port};
    return nbp_thread_start(&listener->thread, listen_on, listener, error);
}

/* Otherwise a socket could get the number 1 or 2, and be replaced by the capture. */
static void fill_standard_descriptors(void) {
    int descriptor;
    while ((descriptor = open("/dev/null", O_RDWR)) >= 0 && descriptor <= STDERR_FILENO) {
    }
    close(descriptor);
}

bool nbp_kernel_open(nbp_kernel *kernel, const char *connection_path, nbp_error *error) {
    *kernel = (nbp_kernel){.lanes.lock = PTHREAD_MUTEX_INITIALIZER,
                           .prompts.lock = PTHREAD_MUTEX_INITIALIZER,
                           .owner_lock = PTHREAD_MUTEX_INITIALIZER};
    fill_standard_descriptors();
    nbp_log_detach();
    nbp_connection connection;
    if (!nbp_connection_read(&connection, connection_path, error) ||
        !nbp_session_open(&kernel->session, &connection, error)) {
        return false;
    }
    if (!(kernel->context = zmq_ctx_new())) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "cannot start ZeroMQ: %s", zmq_strerror(errno));
    }
    for (nbp_port port = 0; port < NBP_PORT_COUNT; port++) {
        if (!(kernel->channels[port] =
                  nbp_channel_new(kernel->context, &connection, port, error))) {
            return false;
        }
    }
    return nbp_lanes_add(&kernel->lanes, NBP_MAIN_LANE, false, error) &&
           nbp_lanes_add(&kernel->lanes, NBP_SERVICE_LANE, false, error) &&
           nbp_lanes_add(&kernel->lanes, NBP_DEBUG_LANE, false, error) &&
           nbp_lifetime_start(&kernel->lifetime, &kernel->lanes, error) &&
           (kernel->publisher = nbp_publisher_new(kernel->channels[NBP_IOPUB], &kernel->session,
                                                  NBP_STALL_MS, error)) &&
           start_listener(kernel, NBP_HEARTBEAT, error) &&
           (kernel->streams = nbp_streams_new(kernel->publisher, error)) &&
           (kernel->crash_descriptor = nbp_crash_watch(kernel->streams, error)) >= 0;
}

bool nbp_kernel_listen(nbp_kernel *kernel, nbp_text *info, nbp_error *error) {
    kernel->info = *info;
    *info = (nbp_text){0};
    return start_listener(kernel, NBP_SHELL, error) && start_listener(kernel, NBP_CONTROL, error) &&
           start_listener(kernel, NBP_STDIN, error);
}

void nbp_kernel_close(nbp_kernel *kernel) {
    nbp_end_children();
    nbp_streams_close(kernel->streams);
    for (nbp_port port = 0; port < NBP_IOPUB; port++) {
        nbp_channel_close(kernel->channels[port]);
        nbp_thread_join(&kernel->listeners[port].thread);
    }
    nbp_publisher_close(kernel->publisher);
    zmq_ctx_term(kernel->context);
}
