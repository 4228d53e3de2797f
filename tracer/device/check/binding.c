/* nbprof._core.check: the workloads of `nbprof doctor --check`, as in workload.h. Needs the GIL. */
#include "base/binding.h"

#include "base/array.h"
#include "tracer/device/check/workload.h"

static const nbp_workload *const workloads[] = {&nbp_cuda_workload, &nbp_opencl_workload};

static const nbp_workload *workload;
static size_t device_count;
static nbp_workload_device device; /* has no tasks unless it is open */

static bool is_below(Py_ssize_t index, size_t count, const char *what, nbp_error *error) {
    return (index >= 0 && (size_t)index < count) ||
           nbp_fail(error, NBP_ERROR_VALUE, "there is no such %s", what);
}

static bool is_open(nbp_error *error) {
    return is_below(0, device.task_count, "open device", error);
}

static void close_workload(void) {
    if (workload) {
        workload->close();
    }
    device = (nbp_workload_device){0};
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *back_end) {
    const char *name = PyUnicode_AsUTF8(back_end);
    nbp_error error = {0};
    close_workload();
    device_count = 0;
    for (size_t at = 0; name && at < NBP_COUNT(workloads); at++) {
        if (strcmp(workloads[at]->back_end, name) == 0) {
            workload = workloads[at];
            return workload->count_devices(&device_count, &error) ? PyLong_FromSize_t(device_count)
                                                                  : nbp_raise(&error);
        }
    }
    nbp_error_set(&error, NBP_ERROR_VALUE, "this back end has no workload");
    return nbp_raise(&error);
}

static PyObject *open_device(PyObject *Py_UNUSED(module), PyObject *number) {
    Py_ssize_t index = PyLong_AsSsize_t(number);
    nbp_error error = {0};
    close_workload();
    if (!is_below(index, device_count, "device", &error) ||
        !workload->open((size_t)index, &device, &error)) {
        close_workload();
        return nbp_raise(&error);
    }
    PyObject *tasks = PyList_New(0);
    for (size_t at = 0; tasks && at < device.task_count; at++) {
        PyObject *name = nbp_string_to_python(device.tasks[at]);
        if (!name || PyList_Append(tasks, name) < 0) {
            Py_CLEAR(tasks);
        }
        Py_XDECREF(name);
    }
    return tasks ? Py_BuildValue("NN", nbp_string_to_python(device.name), tasks) : NULL;
}

static PyObject *keep_busy(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_error error = {0};
    bool is_done = is_open(&error) && (!workload->keep_busy || workload->keep_busy(&error));
    return is_done ? Py_NewRef(Py_None) : nbp_raise(&error);
}

static PyObject *launch(PyObject *Py_UNUSED(module), PyObject *number) {
    Py_ssize_t task = PyLong_AsSsize_t(number);
    nbp_error error = {0};
    bool is_done =
        is_below(task, device.task_count, "task", &error) && workload->launch((size_t)task, &error);
    return is_done ? Py_NewRef(Py_None) : nbp_raise(&error);
}

static PyObject *read_timers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_workload_reading reading;
    nbp_error error = {0};
    bool is_read = is_open(&error) && workload->read_timers(&reading, &error);
    return is_read ? Py_BuildValue("LN", (long long)reading.elapsed_ns,
                                   PyBool_FromLong(reading.has_host_delay))
                   : nbp_raise(&error);
}

static PyObject *close_device(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    close_workload();
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"load", load, METH_O, NULL},
    {"open", open_device, METH_O, NULL},
    {"keep_busy", keep_busy, METH_NOARGS, NULL},
    {"launch", launch, METH_O, NULL},
    {"read_timers", read_timers, METH_NOARGS, NULL},
    {"close", close_device, METH_NOARGS, NULL},
    {0},
};

PyObject *nbp_check_module(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.check",
                                     .m_size = -1, .m_methods = functions};
    return PyModule_Create(&definition);
}
