/* Where a live report goes. One thread at a time, without the GIL. */
#ifndef NBP_MAGICS_PROGRESS_PYTHON_LIVE_H
#define NBP_MAGICS_PROGRESS_PYTHON_LIVE_H

#include "base/binding.h"
#include "base/outlet.h"
#include "magics/progress/pane.h"
#include "magics/report/report.h"

/* The first of its three places that is set gets the report. All pointers are borrowed. */
typedef struct {
    const nbp_outlet *outlet; /* our kernel's, with `display_id` */
    PyObject *update;         /* takes the text and the HTML, and so must wait for the GIL */
    nbp_pane pane;
    const char *display_id;
    nbp_report_request request;
} nbp_live;

void nbp_live_show(nbp_live *live, const nbp_profile *profile);

#endif
