#include "magics/report/views/listing.h"

#include <stdlib.h>

#include "magics/report/format/ranking.h"

void nbp_write_listing(nbp_writer *writer, const nbp_profile *profile, const nbp_listing *listing,
                       nbp_sheet *sheet) {
    nbp_ranked *ranked = nbp_scratch(writer, listing->count, sizeof *ranked);
    if (!ranked) {
        return;
    }
    for (size_t at = 0; at < listing->count; at++) {
        ranked[at] = (nbp_ranked){.key = listing->length_ns(profile, at), .index = at};
    }
    nbp_rank(ranked, listing->count);
    size_t shown = nbp_rows_to_show(writer, listing->count, listing->usual);
    if (listing->keeps_order) {
        for (size_t rank = 0; rank < shown; rank++) {
            ranked[rank].key = 0;
        }
        nbp_rank(ranked, shown);
    }
    for (size_t rank = 0; rank < shown; rank++) {
        listing->add(sheet, profile, ranked[rank].index);
    }
    if (shown < listing->count) {
        nbp_sheet_fold(sheet, listing->count - shown, listing->noun);
        writer->left_out = true;
    }
    nbp_write_sheet(writer, sheet);
    free(ranked);
}
