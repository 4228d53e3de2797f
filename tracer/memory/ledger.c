#include "tracer/memory/ledger.h"

enum {
    FIRST_PERIOD_NS = 20000,
};

bool nbp_memory_ledger_init(nbp_memory_ledger *ledger, nbp_memory_host host) {
    *ledger = (nbp_memory_ledger){.host = host,
                                  .history.period_ns = FIRST_PERIOD_NS,
                                  .blocks = {{.most = NBP_MOST_BLOCKS}, {.most = NBP_MOST_BLOCKS}},
                                  .mappings.arena = &ledger->arena,
                                  .earlier_mappings.arena = &ledger->arena};
    return nbp_holdings_init(&ledger->holdings, &ledger->arena);
}

void nbp_memory_ledger_free(nbp_memory_ledger *ledger) {
    nbp_blocks_free(&ledger->blocks[NBP_ON_HOST]);
    nbp_blocks_free(&ledger->blocks[NBP_ON_DEVICE]);
    nbp_arena_free(&ledger->arena);
}

uint32_t nbp_memory_ledger_holder(nbp_memory_ledger *ledger, nbp_site site) {
    site = nbp_site_of(nbp_site_chain(site), nbp_site_call_path(site), 0);
    uint32_t holder = nbp_holdings_find(&ledger->holdings, site);
    if (holder || !site) {
        return holder;
    }
    ledger->scratch.count = 0;
    ledger->host.list_rows(ledger->host.context, site, &ledger->scratch);
    return nbp_holdings_add(&ledger->holdings, site, &ledger->scratch);
}

void nbp_memory_ledger_change(nbp_memory_ledger *ledger, uint32_t holder, nbp_memory_space space,
                              int64_t change_bytes, int64_t allocated_bytes) {
    nbp_holdings *holdings = &ledger->holdings;
    nbp_holdings_change(holdings, holder, space, change_bytes, allocated_bytes);
    if (space == NBP_ON_HOST) {
        uint32_t line = holdings->sites.items[holder].line;
        nbp_history_note(&ledger->history, ledger->host.elapsed_ns(ledger->host.context),
                         holdings->whole.held_bytes[space], line,
                         holdings->lines.items[line].held_bytes);
    }
}

static bool insert(nbp_block_list *list, size_t at, nbp_block block) {
    if (list->count >= NBP_MOST_RANGES || !nbp_array_push(list)) {
        return false;
    }
    memmove(&list->items[at + 1], &list->items[at], (list->count - 1 - at) * sizeof block);
    list->items[at] = block;
    return true;
}

static void remove_at(nbp_block_list *list, size_t at) {
    list->count--;
    memmove(&list->items[at], &list->items[at + 1], (list->count - at) * sizeof *list->items);
}

/* The first mapping that starts below `address`. */
static size_t first_below(const nbp_block_list *mappings, uintptr_t address) {
    size_t low = 0, high = mappings->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mappings->items[middle].address < address) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

void nbp_memory_ledger_map(nbp_memory_ledger *ledger, nbp_block mapping, int64_t allocated_bytes) {
    nbp_memory_ledger_unmap(ledger, mapping.address, (size_t)mapping.size_bytes);
    bool fits = insert(&ledger->mappings, first_below(&ledger->mappings, mapping.address), mapping);
    ledger->dropped_bytes += fits ? 0 : mapping.size_bytes;
    nbp_memory_ledger_change(ledger, mapping.holder, NBP_ON_HOST, fits ? mapping.size_bytes : 0,
                             allocated_bytes);
}

static int64_t cut(nbp_memory_ledger *ledger, nbp_block_list *mappings, uintptr_t address,
                   size_t size_bytes) {
    uintptr_t end = address + size_bytes;
    int64_t tracked_bytes = 0;
    for (size_t at = first_below(mappings, end); at < mappings->count;) {
        nbp_block old = mappings->items[at], above = old, below = old;
        uintptr_t old_end = old.address + (size_t)old.size_bytes;
        if (old_end <= address) {
            break;
        }
        above.address = end;
        above.size_bytes = (int64_t)(old_end - end);
        below.size_bytes = (int64_t)(address - old.address);
        remove_at(mappings, at);
        int64_t gone_bytes = old.size_bytes;
        const nbp_block rests[] = {above, below};
        for (size_t rest = 0; rest < NBP_COUNT(rests); rest++) {
            if (rests[rest].size_bytes > 0 && insert(mappings, at, rests[rest])) {
                gone_bytes -= rests[rest].size_bytes;
                at++;
            }
        }
        if (mappings == &ledger->mappings) {
            nbp_memory_ledger_change(ledger, old.holder, NBP_ON_HOST, -gone_bytes, 0);
        }
        tracked_bytes += gone_bytes;
    }
    return tracked_bytes;
}

int64_t nbp_memory_ledger_unmap(nbp_memory_ledger *ledger, uintptr_t address, size_t size_bytes) {
    return cut(ledger, &ledger->mappings, address, size_bytes);
}

void nbp_memory_ledger_add_earlier(nbp_memory_ledger *ledger, uintptr_t address,
                                   size_t size_bytes) {
    insert(&ledger->earlier_mappings, first_below(&ledger->earlier_mappings, address),
           (nbp_block){.address = address, .size_bytes = (int64_t)size_bytes});
}

int64_t nbp_memory_ledger_cut_earlier(nbp_memory_ledger *ledger, uintptr_t address,
                                      size_t size_bytes) {
    return cut(ledger, &ledger->earlier_mappings, address, size_bytes);
}
