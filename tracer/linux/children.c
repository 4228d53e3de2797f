#include "tracer/linux/children.h"

#include "tracer/linux/proc.h"
#include "tracer/linux/process.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

bool nbp_children_exist(void) {
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0; /* WNOWAIT reaps nothing */
}

int64_t nbp_children_reaped_cpu_ns(void) {
    struct rusage used = {0};
    getrusage(RUSAGE_CHILDREN, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * INT64_C(1000000000) +
           (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * INT64_C(1000);
}

long nbp_newest_process_id(void) {
    char text[128];
    nbp_proc_read(text, sizeof text, "/proc/loadavg");
    const char *last_field = strrchr(text, ' ');
    return last_field ? strtol(last_field, NULL, 10) : 0;
}

static void visit_listed(int process_id, int thread_id, nbp_child_visitor *visit, void *context) {
    char path[64], word[16];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", process_id, thread_id);
    FILE *list = fopen(path, "re");
    if (list) {
        while (fscanf(list, "%15s", word) == 1) {
            visit(context, (int)strtol(word, NULL, 10));
        }
        fclose(list);
    }
}

void nbp_children_visit(int process_id, nbp_child_visitor *visit, void *context) {
    /* Not every kernel is built to list a thread's children. Then all processes are asked. */
    bool has_lists = access("/proc/thread-self/children", R_OK) == 0;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process_id);
    DIR *folder = opendir(has_lists ? path : "/proc");
    if (!folder) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int id = (int)strtol(entry->d_name, NULL, 10);
        nbp_process_status status;
        if (id > 0 && has_lists) {
            visit_listed(process_id, id, visit, context);
        } else if (id > 0 && nbp_process_read(id, &status) && status.parent_id == process_id) {
            visit(context, id);
        }
    }
    closedir(folder);
}
