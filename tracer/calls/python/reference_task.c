#include "tracer/cpython/compat.h"

#include "tracer/calls/python/reference_task.h"
#include "tracer/recording/clock.h"

/* Short calls into the interpreter, like those that deliver an event. The numbers are small ones,
 * which Python keeps ready, so nothing is allocated and nothing can fail. */
static void work(long turns) {
    for (long turn = 0; turn < turns; turn++) {
        PyObject *number = PyLong_FromLong(turn), *twice = PyNumber_Add(number, number);
        PyObject_IsTrue(number);
        PyNumber_AsSsize_t(twice, NULL);
        PyObject_Hash(twice);
        Py_DECREF(twice);
        Py_DECREF(number);
    }
}

int64_t nbp_reference_task_ticks(void) {
    work(2); /* into the caches */
    int64_t start_ticks = nbp_ticks();
    work(16);
    return nbp_ticks() - start_ticks;
}
