#include "tracer/lines/line_sums.h"

#include <math.h>
#include <stdlib.h>

nbp_line_sums *nbp_line_sums_new(const nbp_chains *chains, const nbp_shares *shares,
                                 const int64_t *ticks, nbp_self_rule rule,
                                 const nbp_outcome *outcome) {
    nbp_tally *tallies =
        nbp_tally_buckets(shares, ticks, chains->all.count, nbp_site_chain, outcome);
    size_t count = chains->sources->rows.count + chains->inner_lines.count;
    nbp_line_sums *sums = tallies ? calloc(count + 1, sizeof *sums) : NULL;
    for (size_t at = 1; sums && at < chains->all.count; at++) {
        const nbp_chain *chain = &chains->all.items[at];
        uint32_t row = rule == NBP_SELF_TO_TRACED_LINE ? chain->inner_row : chain->first_row;
        /* The probes' estimated cost can exceed what a very short line took. */
        tallies[at].host_ns = fmax(tallies[at].host_ns, 0);
        if (row != NBP_NOWHERE) {
            nbp_tally_add(&sums[nbp_line_sums_index(chains, row)].self, &tallies[at]);
        }
    }
    /* A line is on the chain that ends in it and on all longer ones, which come later. */
    for (size_t at = chains->all.count - 1; sums && at > 0; at--) {
        const nbp_chain *chain = &chains->all.items[at];
        nbp_tally_add(&sums[nbp_line_sums_index(chains, chain->outer_row)].total, &tallies[at]);
        nbp_tally_add(&tallies[chain->shorter], &tallies[at]);
    }
    for (size_t at = 0; sums && at < outcome->figures->totals.count; at++) {
        const nbp_row_value *given = &outcome->figures->totals.items[at];
        if (!given->row.is_function) {
            sums[nbp_line_sums_index(chains, given->row.number)].total.collected.of[given->figure] =
                given->value;
        }
    }
    free(tallies);
    return sums;
}
