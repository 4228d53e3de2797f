/* A report's request, on its way from Python. Needs the GIL. */
#ifndef NBP_MAGICS_REPORT_BINDING_H
#define NBP_MAGICS_REPORT_BINDING_H

#include "base/binding.h"
#include "magics/report/report.h"

/* An "O&" converter from (format, view, sort, limit, depth, min_share) to an nbp_report_request. */
int nbp_report_request_from_python(PyObject *object, void *request);

#endif
