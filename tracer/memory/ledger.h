/* The books of one recording's memory: which blocks are alive, and whose they are.
 *
 * No lock and no GIL: tracker.h shares one between threads. It never calls malloc. */
#ifndef NBP_TRACER_MEMORY_LEDGER_H
#define NBP_TRACER_MEMORY_LEDGER_H

#include "tracer/memory/blocks.h"
#include "tracer/memory/history.h"
#include "tracer/memory/holdings.h"

enum {
    NBP_MOST_BLOCKS = 1 << 21,
    NBP_MOST_RANGES = 1 << 16,
};

/* What the ledger asks of the tracer, on the allocating thread. None of these may call malloc. */
typedef struct {
    nbp_site (*current_site)(void *context);
    void (*list_rows)(void *context, nbp_site site, nbp_site_rows *rows);
    int64_t (*elapsed_ns)(void *context);
    void *context;
    bool (*is_for_probes)(void); /* optional: whether only our probes need this block */
} nbp_memory_host;

typedef NBP_ARRAY(nbp_block) nbp_block_list;

typedef struct {
    nbp_memory_host host;
    nbp_arena arena;
    nbp_holdings holdings;
    nbp_history history;
    nbp_blocks blocks[NBP_SPACE_COUNT];
    nbp_block_list mappings; /* by falling address, which is how the system hands them out */
    nbp_block_list earlier_mappings; /* what is left of those from before the profile */
    int64_t freed_bytes;             /* of blocks from before the profile */
    int64_t dropped_bytes;           /* of blocks for which there was no room */
    nbp_site_rows scratch;
} nbp_memory_ledger;

/* False when memory runs out. It must be freed either way. */
bool nbp_memory_ledger_init(nbp_memory_ledger *ledger, nbp_memory_host host);
void nbp_memory_ledger_free(nbp_memory_ledger *ledger);

/* The index of `site` among the holdings. */
uint32_t nbp_memory_ledger_holder(nbp_memory_ledger *ledger, nbp_site site);

/* Changes what a site holds, as nbp_holdings_change does, and notes that in the history. */
void nbp_memory_ledger_change(nbp_memory_ledger *ledger, uint32_t holder, nbp_memory_space space,
                              int64_t change_bytes, int64_t allocated_bytes);

/* Anonymous mappings, any part of which can be unmapped. The second returns how many of the bytes
 * were tracked. */
void nbp_memory_ledger_map(nbp_memory_ledger *ledger, nbp_block mapping, int64_t allocated_bytes);
int64_t nbp_memory_ledger_unmap(nbp_memory_ledger *ledger, uintptr_t address, size_t size_bytes);

/* The same for mappings from before the profile, which no site holds. The second returns how many
 * bytes of them lay in the range. */
void nbp_memory_ledger_add_earlier(nbp_memory_ledger *ledger, uintptr_t address, size_t size_bytes);
int64_t nbp_memory_ledger_cut_earlier(nbp_memory_ledger *ledger, uintptr_t address,
                                      size_t size_bytes);

#endif
