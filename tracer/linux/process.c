#include "tracer/linux/process.h"

#include "base/map.h"
#include "tracer/linux/proc.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

bool nbp_process_read(int process_id, nbp_process_status *status) {
    enum {
        PARENT = 4,
        FLAGS = 9,
        REAPED_USER = 16,
        REAPED_SYSTEM = 17,
        THREADS = 20,
        START_TIME = 22,
        RESIDENT_PAGES = 24,
        STACK = 28,
        FORKED_WITHOUT_EXEC = 0x40, /* PF_FORKNOEXEC */
    };
    char text[1024];
    nbp_proc_read(text, sizeof text, "/proc/%d/stat", process_id);
    char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < 3) {
        return false;
    }
    uint64_t fields[STACK + 1];
    char state = name_end[2], *at = name_end + 3;
    for (int field = PARENT; field <= STACK; field++) {
        fields[field] = strtoull(at, &at, 10);
    }
    *status = (nbp_process_status){
        .parent_id = (int)fields[PARENT],
        .is_runnable = state == 'R',
        .has_ended = (state == 'Z' || state == 'X') && fields[THREADS] <= 1,
        .is_fork = fields[FLAGS] & FORKED_WITHOUT_EXEC,
        .thread_count = (long)fields[THREADS],
        .start_time = fields[START_TIME],
        .stack_address = fields[STACK],
        .program = nbp_map_mix(fields[STACK], fields[FLAGS] & FORKED_WITHOUT_EXEC),
        .resident_bytes = (int64_t)fields[RESIDENT_PAGES] * sysconf(_SC_PAGESIZE),
        .reaped_cpu_ns = (int64_t)(fields[REAPED_USER] + fields[REAPED_SYSTEM]) *
                         (1000000000 / sysconf(_SC_CLK_TCK))};
    for (at = text; at < name_end; at++) {
        status->program = nbp_map_mix(status->program, (unsigned char)*at);
    }
    return true;
}

int64_t nbp_process_used_ns(int process_id) {
    clockid_t clock;
    struct timespec used;
    return clock_getcpuclockid(process_id, &clock) == 0 && clock_gettime(clock, &used) == 0
               ? used.tv_sec * INT64_C(1000000000) + used.tv_nsec
               : -1;
}

int64_t nbp_process_peak_bytes(int process_id) {
    static const char label[] = "\nVmHWM:";
    char text[4096];
    nbp_proc_read(text, sizeof text, "/proc/%d/status", process_id);
    const char *found = strstr(text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) * 1024 : 0;
}

nbp_sleep nbp_process_sleep(int process_id) {
    char function[64];
    nbp_proc_read(function, sizeof function, "/proc/%d/wchan", process_id);
    if (!*function || *function == '0') {
        return NBP_SLEEP_UNKNOWN;
    }
    return strcmp(function, "do_wait") == 0 || strstr(function, "pipe_") ? NBP_SLEEP_FOR_PROCESS
                                                                         : NBP_SLEEP_OTHER;
}

void nbp_process_command(int process_id, char *text, size_t size_bytes) {
    memset(text, 0, size_bytes);
    nbp_proc_read(text, size_bytes, "/proc/%d/cmdline", process_id);
    size_t end = size_bytes - 1;
    while (end && (!text[end - 1] || text[end - 1] == ' ')) {
        text[--end] = '\0';
    }
    for (size_t at = 0; at < end; at++) {
        text[at] = (char)((unsigned char)text[at] < ' ' ? ' ' : text[at]);
    }
    if (!end) { /* it is ending, or is halfway through exec */
        nbp_proc_read(text, size_bytes, "/proc/%d/comm", process_id);
        text[strcspn(text, "\n")] = '\0';
    }
}

uint64_t nbp_process_start_time(int64_t ago_ns) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t since_boot_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec - ago_ns;
    return (uint64_t)(since_boot_ns / (1000000000 / sysconf(_SC_CLK_TCK)));
}
