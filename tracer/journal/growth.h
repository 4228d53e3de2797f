/* Under which lines the resident size of the process grew, from one reading at each sample.
 *
 * Only a rise above the highest reading so far counts. So a loop that fills and frees the same
 * gigabyte a thousand times grew by one. No lock and no GIL. */
#ifndef NBP_TRACER_JOURNAL_GROWTH_H
#define NBP_TRACER_JOURNAL_GROWTH_H

#include <stddef.h>
#include <stdint.h>

enum {
    NBP_MOST_GROWERS = 32
};

typedef struct {
    uint32_t frame, row; /* a frame of 0 is no line */
    int64_t size_bytes;
} nbp_grower;

/* It starts zeroed, but for `high_bytes`. */
typedef struct {
    int64_t high_bytes;
    nbp_grower growers[NBP_MOST_GROWERS]; /* the largest first */
    size_t count;
    nbp_grower before; /* the line that computed at the last sample */
    int64_t owed_bytes, owed_since_ns;
} nbp_growth;

/* `computing` is the line that computes now. One that waits takes no memory, so a rise between two
 * such samples goes to the next line that computes, if that comes soon. */
void nbp_growth_note(nbp_growth *growth, int64_t now_ns, int64_t resident_bytes,
                     nbp_grower computing);

#endif
