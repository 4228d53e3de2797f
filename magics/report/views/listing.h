/* A sheet of the longest rows of one of a profile's tables. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_VIEWS_LISTING_H
#define NBP_MAGICS_REPORT_VIEWS_LISTING_H

#include "magics/report/writers/writer.h"

typedef struct {
    size_t count, usual; /* how many rows there are, and how many are shown without a limit */
    const char *noun;
    bool keeps_order; /* the chosen rows stand as in the profile, and not the longest first */
    int64_t (*length_ns)(const nbp_profile *profile, size_t at);
    void (*add)(nbp_sheet *sheet, const nbp_profile *profile, size_t at);
} nbp_listing;

/* Fills, writes and frees `sheet`. */
void nbp_write_listing(nbp_writer *writer, const nbp_profile *profile, const nbp_listing *listing,
                       nbp_sheet *sheet);

#endif
