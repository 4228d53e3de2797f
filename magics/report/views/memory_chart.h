/* The chart of memory over time, in HTML. Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_VIEWS_MEMORY_CHART_H
#define NBP_MAGICS_REPORT_VIEWS_MEMORY_CHART_H

#include "magics/report/writers/writer.h"
#include "tracer/profile/profile.h"

/* The profile's peak must be above 0. */
void nbp_write_memory_chart(nbp_writer *writer, const nbp_profile *profile);

#endif
