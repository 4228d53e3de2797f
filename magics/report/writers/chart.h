/* Spans on rows, which report.js draws and zooms: the flame graph and the timeline. Only HTML has
 * them, and nothing of them shows until the script runs. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_WRITERS_CHART_H
#define NBP_MAGICS_REPORT_WRITERS_CHART_H

#include "magics/report/writers/writer.h"

/* report.js has the same list. */
typedef enum {
    NBP_SPAN_OWN,
    NBP_SPAN_LIBRARY,
    NBP_SPAN_CALL,
    NBP_SPAN_LAYER,
    NBP_SPAN_DEVICE,
    NBP_SPAN_CROWD, /* several, each too short to draw */
    NBP_SPAN_TRACK, /* no span: the name of the rows below */
} nbp_span_kind;

typedef struct {
    int64_t length_ns;
    nbp_text spans, names;
    nbp_map name_numbers;
    nbp_names pool;
} nbp_chart;

void nbp_chart_add(nbp_chart *chart, size_t row, int64_t start_ns, int64_t duration_ns,
                   nbp_span_kind kind, const char *name);

/* Writes the chart, unless it is empty, and frees it. */
void nbp_write_chart(nbp_writer *writer, nbp_chart *chart, const char *class, const char *title,
                     const char *caption);

#endif
