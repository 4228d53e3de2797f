/* The object that the adapter hands to cuml.accel and cudf.pandas, to hear of the calls that they
 * route. The `Counter` protocol in _rapids.py describes its methods. Needs the GIL. */
#ifndef NBP_TRACER_DEVICE_RAPIDS_PYTHON_COUNTER_H
#define NBP_TRACER_DEVICE_RAPIDS_PYTHON_COUNTER_H

#include "tracer/recording/python/recording.h"

#include "tracer/device/rapids/dispatches.h"

typedef struct {
    PyObject_HEAD
    nbp_recording
        *recording; /* NULL unless it runs: a hook that is still held only passes calls on */
    nbp_dispatches dispatches;
    bool met_unknown_result;
} nbp_rapids_counter;

/* Returns NULL with an exception set. */
nbp_rapids_counter *nbp_rapids_counter_new(void);

#endif
