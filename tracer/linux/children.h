/* Finds the children of a process. Any thread, no GIL. Follows proc_tid_children(5). */
#ifndef NBP_TRACER_LINUX_CHILDREN_H
#define NBP_TRACER_LINUX_CHILDREN_H

#include <stdbool.h>
#include <stdint.h>

/* Whether this process has a child, alive or not yet reaped. It takes one quick system call. */
bool nbp_children_exist(void);

/* The CPU time of all descendants of this process that have ended and were reaped. */
int64_t nbp_children_reaped_cpu_ns(void);

/* A number that changes whenever a process or thread starts, anywhere on the machine. */
long nbp_newest_process_id(void);

typedef void nbp_child_visitor(void *context, int child_id);
void nbp_children_visit(int process_id, nbp_child_visitor *visit, void *context);

#endif
