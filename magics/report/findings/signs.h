/* The tests that rules of advice make on a finding, beyond its cause, call and library.
 * One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_SIGNS_H
#define NBP_MAGICS_REPORT_FINDINGS_SIGNS_H

#include "magics/report/findings/evidence.h"

/* `frame` is the one that the rule matched, or NULL. `expression` is what it ran. */
typedef bool nbp_sign(const nbp_evidence *evidence, const nbp_frame_row *frame,
                      const nbp_expression *expression);

/* Again and again, the line's result is also its input: `a = np.append(a, x)`. */
nbp_sign nbp_grows_by_call;
/* `frame.loc[len(frame)] = row`, or `items = items + [item]`. */
nbp_sign nbp_grows_by_operator;
/* `x in items` took far longer than a lookup by hash can. */
nbp_sign nbp_searches_sequence;
nbp_sign nbp_iterates_rows, nbp_formats_column, nbp_parses_each_value, nbp_parses_without_format;
/* pandas called own code, and its own work for each of those calls is a good part of the time. */
nbp_sign nbp_calls_back_by_group, nbp_calls_back_by_row;
/* A very quick line or function, run very often. */
nbp_sign nbp_is_quick_and_frequent;
/* `.loc` or `.iloc` ran very often, with one row and one column. */
nbp_sign nbp_indexes_each_value;
/* A loop makes waits, one after another, that do not look like polling. */
nbp_sign nbp_waits_in_turn, nbp_awaits_in_turn;
/* The cell handed the work to threads, as opposed to holding up one in the background. */
nbp_sign nbp_runs_in_threads;
/* The line's thread was mostly blocked, and not computing. */
nbp_sign nbp_mostly_blocked;
/* A torch DataLoader waited for its workers, or else has none and ran its data set here. */
nbp_sign nbp_loader_waits, nbp_loader_loads;
/* A good part of a wait for workers went to starting them, to pickling, or to the last of them. */
nbp_sign nbp_workers_start, nbp_workers_pickle, nbp_worker_straggles;
/* No line waited for a worker that was measured. */
nbp_sign nbp_has_no_workers;
/* The host read results back in each pass of a loop, and the device often had no work. */
nbp_sign nbp_syncs_each_pass;
nbp_sign nbp_device_mostly_copies, nbp_device_is_busy;
nbp_sign nbp_has_line;

#endif
