/* Keeps a thread's files apart from the program's. No GIL. Follows close_range(2). */
#ifndef NBP_TRACER_LINUX_DESCRIPTORS_H
#define NBP_TRACER_LINUX_DESCRIPTORS_H

/* Gives the calling thread an empty table of descriptors, which no other thread and no forked child
 * shares. It does nothing before Linux 5.9, or where that is forbidden. */
void nbp_descriptors_leave(void);

#endif
