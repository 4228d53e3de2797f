/* Takes the cost of the function view's probes off the lines that made the calls.
 *
 * The line view's clock stands still for that cost, so the length of a stretch is right. But the
 * samples that divide it also fall inside Python's delivery of events, and so favour lines that
 * make many calls. Used under the GIL. */
#ifndef NBP_TRACER_LINES_CALL_PROBES_H
#define NBP_TRACER_LINES_CALL_PROBES_H

#include "tracer/lines/chains.h"
#include "tracer/sampling/shares.h"

/* By row. It ends after the last row that has any. */
typedef NBP_ARRAY(int64_t) nbp_row_ticks;

/* Does nothing for NBP_NOWHERE, or when memory runs out. */
void nbp_row_ticks_add(nbp_row_ticks *all, uint32_t row, int64_t ticks);

/* Lightens each row's samples by its `probes`. The sampler must be done with `shares`. */
void nbp_call_probes_take_off(const nbp_row_ticks *probes, nbp_shares *shares,
                              const nbp_chains *chains);

#endif
