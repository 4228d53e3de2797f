/* nbprof._core.device: what `nbprof doctor` asks of the back ends, and they of Python. Needs the
 * GIL. */
#include "base/binding.h"

#include "tracer/device/cuda/cuda.h"
#include "tracer/device/devices.h"

/* Both take NULL for an object that is missing, and leave no exception. */
static PyObject *attribute(PyObject *object, const char *name) {
    PyObject *value = object ? PyObject_GetAttrString(object, name) : NULL;
    PyErr_Clear();
    return value;
}

static bool attribute_is(PyObject *object, const char *name, const PyObject *expected) {
    PyObject *value = attribute(object, name);
    bool is_same = value == expected;
    Py_XDECREF(value);
    return is_same;
}

/* Each torch.profiler.profile leaves this key, and only the end of a `with` takes it away. */
static bool may_have_schedule(PyObject *module) {
    PyObject *tracker = attribute(module, "KinetoStepTracker");
    PyObject *steps = attribute(tracker, "_step_dict");
    bool has_key = steps && PyDict_Check(steps) && PyDict_GetItemString(steps, "ProfilerStep");
    Py_XDECREF(steps);
    Py_XDECREF(tracker);
    return has_key;
}

/* In a schedule's warm-up, Kineto already has CUPTI. Only the profile object shows it: it has been
 * entered and has no results. Finding it walks the heap. */
static bool is_warming_up(PyObject *module) {
    PyObject *type = attribute(module, "profile");
    PyObject *gc = type ? PyImport_ImportModule("gc") : NULL;
    PyObject *referrers = gc ? PyObject_CallMethod(gc, "get_referrers", "(O)", type) : NULL;
    PyErr_Clear();
    bool is_found = false;
    for (Py_ssize_t at = 0; referrers && at < PyList_Size(referrers) && !is_found; at++) {
        PyObject *object = PyList_GetItem(referrers, at);
        is_found = (PyObject *)Py_TYPE(object) == type &&
                   attribute_is(object, "entered", Py_True) &&
                   attribute_is(object, "kineto_results", Py_None);
    }
    Py_XDECREF(referrers);
    Py_XDECREF(gc);
    Py_XDECREF(type);
    return is_found;
}

/* This sees the user's profiles, and not those started through torch's C API. */
static bool is_torch_profiler_on(void) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch.autograd.profiler");
    bool is_on = module && (attribute_is(module, "_is_profiler_enabled", Py_True) ||
                            (may_have_schedule(module) && is_warming_up(module)));
    PyGILState_Release(gil);
    return is_on;
}

static PyObject *back_ends(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    PyObject *list = PyList_New(0);
    for (size_t at = 0; list && nbp_devices_back_end(at); at++) {
        PyObject *name = nbp_string_to_python(nbp_devices_back_end(at));
        if (!name || PyList_Append(list, name) < 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(name);
    }
    return list;
}

static PyObject *probe(PyObject *Py_UNUSED(module), PyObject *arguments) {
    nbp_device_settings settings = {0};
    if (!PyArg_ParseTuple(arguments, "s|z", &settings.device, &settings.cupti_path)) {
        return NULL;
    }
    nbp_text found = {0};
    nbp_error error = {0};
    if (nbp_devices_probe(&settings, &found, &error)) {
        return nbp_text_to_python(&found);
    }
    nbp_text_free(&found);
    return nbp_raise(&error);
}

static PyMethodDef functions[] = {
    {"back_ends", back_ends, METH_NOARGS, NULL},
    {"probe", probe, METH_VARARGS, NULL},
    {0},
};

PyObject *nbp_device_module(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.device",
                                     .m_size = -1, .m_methods = functions};
    nbp_cuda_is_torch_profiler_on = is_torch_profiler_on;
    return PyModule_Create(&definition);
}
