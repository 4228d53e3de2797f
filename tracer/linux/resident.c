#include "tracer/linux/resident.h"

#include "tracer/linux/proc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

int64_t nbp_resident_bytes(void) {
    char text[128];
    const char *second =
        nbp_proc_read(text, sizeof text, "/proc/self/statm") ? strchr(text, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * getpagesize() : -1;
}

static int64_t lifetime_peak_bytes(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (int64_t)usage.ru_maxrss * 1024;
}

nbp_resident_run nbp_resident_begin(void) {
    int64_t size_bytes = nbp_resident_bytes();
    return (nbp_resident_run){size_bytes, size_bytes, size_bytes, lifetime_peak_bytes()};
}

void nbp_resident_note(nbp_resident_run *run, int64_t size_bytes) {
    run->latest_bytes = size_bytes;
    run->peak_bytes = size_bytes > run->peak_bytes ? size_bytes : run->peak_bytes;
}

void nbp_resident_catch_up(nbp_resident_run *run) {
    int64_t peak_bytes = lifetime_peak_bytes();
    if (peak_bytes > run->earlier_peak_bytes && run->start_bytes >= 0) {
        nbp_resident_note(run, peak_bytes);
    }
    nbp_resident_note(run, nbp_resident_bytes());
}
