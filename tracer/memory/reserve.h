/* Address space that is held back during a recording, so that a report can follow a MemoryError.
 * Its pages are never touched. There is one for the process.
 *
 * Any thread, no GIL. errno is kept. */
#ifndef NBP_TRACER_MEMORY_RESERVE_H
#define NBP_TRACER_MEMORY_RESERVE_H

enum {
    NBP_RESERVE_BYTES = 32 << 20
};

void nbp_reserve_take(void);

/* Does nothing if it is not held. */
void nbp_reserve_release(void);

#endif
