#include "tracer/device/pause.h"

#include <signal.h>
#include <time.h>

enum {
    SHORTEST_PAUSE_NS = 20000,
    LONGEST_PAUSE_NS = 2000000
};

bool nbp_device_pause(int64_t waited_ns) {
    int64_t pause_ns = SHORTEST_PAUSE_NS + waited_ns / 32;
    struct timespec pause = {0, pause_ns < LONGEST_PAUSE_NS ? pause_ns : LONGEST_PAUSE_NS};
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    return sigtimedwait(&interrupt, NULL, &pause) != SIGINT;
}
