#include "magics/report/findings/causes.h"

#include <string.h>

const nbp_finding_cause nbp_finding_causes[NBP_FOUND_COUNT] = {
    [NBP_FOUND_OUTPUT] = {"output", "showing the output", NULL, " of ", false},
    [NBP_FOUND_COMPILE] = {"compile", "compiling", " for ", ", on ", false},
    [NBP_FOUND_IMPORT] = {"import", "importing", " in ", ", on ", false},
    [NBP_FOUND_GC] = {"gc", "garbage collection", NULL, ", set off by ", false},
    [NBP_FOUND_WORKERS] = {"workers", "waiting for worker processes", NULL, ", most of all on ",
                           true},
    [NBP_FOUND_DEVICE] = {"device", "waiting for the device", NULL,
                          ", which got the most work from ", true},
    [NBP_FOUND_LAUNCHES] = {"launches", "many small launches", NULL, ", most of all on ", true},
    [NBP_FOUND_FALLBACK] = {"fallback", "falling back to the CPU", NULL, ", on ", false},
    [NBP_FOUND_LOOP_BLOCKED] = {"loop_blocked", "a task that blocked the event loop", " in ",
                                ", on ", false},
    [NBP_FOUND_GIL] = {"gil", "threads that queued for the GIL", NULL, ", which was held most by ",
                       true},
    [NBP_FOUND_AWAIT] = {"await", "awaiting", " ", ", on ", false},
    [NBP_FOUND_BLOCKED] = {"blocked", "waiting", " in ", ", on ", false},
    [NBP_FOUND_DISPLAY] = {"display", "showing output", " in ", ", on ", false},
    [NBP_FOUND_CPU] = {"cpu", "computing", " in ", ", on ", false},
    [NBP_FOUND_UNKNOWN] = {NULL, NULL, NULL, "", false},
};

nbp_found nbp_found_named(const char *name) {
    nbp_found cause = 0;
    while (cause < NBP_FOUND_UNKNOWN && strcmp(nbp_finding_causes[cause].name, name) != 0) {
        cause++;
    }
    return cause;
}
