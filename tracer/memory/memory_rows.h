/* Turns a ledger into the figures and rows of a profile. One thread; no GIL. */
#ifndef NBP_TRACER_MEMORY_MEMORY_ROWS_H
#define NBP_TRACER_MEMORY_MEMORY_ROWS_H

#include "tracer/lines/chains.h"
#include "tracer/linux/resident.h"
#include "tracer/memory/ledger.h"

/* Both return false when memory runs out. */
bool nbp_memory_figures_add(nbp_site_figures *figures, const nbp_holdings *holdings,
                            bool has_device);

/* It takes nbp_threads_lock to read `chains`. */
bool nbp_memory_rows_fill(nbp_profile *profile, const nbp_memory_ledger *ledger,
                          const nbp_chains *chains, const nbp_resident_run *resident);

#endif
