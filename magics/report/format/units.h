/* Figures as people read them: three significant digits, in a unit that suits the value.
 *
 * Any thread, no GIL. The locale plays no part. */
#ifndef NBP_MAGICS_REPORT_FORMAT_UNITS_H
#define NBP_MAGICS_REPORT_FORMAT_UNITS_H

#include <stdint.h>

/* Returned by value, so that `nbp_as_time(ns).text` can be an argument of a format. */
typedef struct {
    char text[40];
} nbp_formatted;

nbp_formatted nbp_as_time(int64_t ns);
nbp_formatted nbp_as_bytes(int64_t size_bytes);
nbp_formatted nbp_as_count(int64_t count);
nbp_formatted nbp_as_cores(double cores);
nbp_formatted nbp_as_share(int64_t part, int64_t whole);

/* "3.1× faster" or "14% slower", from the time after over the time before. */
nbp_formatted nbp_as_change(double ratio);

/* "3.1× less" or "14% more". */
nbp_formatted nbp_as_growth(double ratio);

static inline const char *nbp_plural(int64_t count) {
    return count == 1 ? "" : "s";
}

#endif
