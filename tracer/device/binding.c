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

/* With acc_events, one inner profile serves every cycle, so only the outer one shows a warm-up. */
static bool is_warming_up_again(PyObject *outer) {
    PyObject *action = attribute(outer, "current_action");
    PyObject *warm_up = attribute(action ? (PyObject *)Py_TYPE(action) : NULL, "WARMUP");
    bool is_found = warm_up && action == warm_up && attribute_is(outer, "acc_events", Py_True) &&
                    !attribute_is(outer, "profiler", Py_None);
    Py_XDECREF(warm_up);
    Py_XDECREF(action);
    return is_found;
}

/* In a schedule's warm-up, Kineto already has CUPTI. Only the profile objects show it: the inner
 * one has been entered and has no results. Finding them walks the heap. */
static bool is_warming_up(PyObject *module) {
    PyObject *inner = attribute(module, "profile");
    PyObject *outer =
        attribute(PyDict_GetItemString(PyImport_GetModuleDict(), "torch.profiler"), "profile");
    PyObject *gc = inner && outer ? PyImport_ImportModule("gc") : NULL;
    PyObject *referrers = gc ? PyObject_CallMethod(gc, "get_referrers", "OO", inner, outer) : NULL;
    PyErr_Clear();
    bool is_found = false;
    for (Py_ssize_t at = 0; referrers && at < PyList_Size(referrers) && !is_found; at++) {
        PyObject *object = PyList_GetItem(referrers, at), *type = (PyObject *)Py_TYPE(object);
        is_found = type == outer ? is_warming_up_again(object)
                                 : type == inner && attribute_is(object, "entered", Py_True) &&
                                       attribute_is(object, "kineto_results", Py_None);
    }
    Py_XDECREF(referrers);
    Py_XDECREF(gc);
    Py_XDECREF(outer);
    Py_XDECREF(inner);
    return is_found;
}

/* This also sees a profile that was started below torch's Python classes, on this thread. */
static bool is_enabled_in_torch(void) {
    PyObject *autograd = PyDict_GetItemString(PyImport_GetModuleDict(), "torch.autograd");
    PyObject *answer = autograd ? PyObject_CallMethod(autograd, "_profiler_enabled", NULL) : NULL;
    PyErr_Clear();
    bool is_enabled = answer == Py_True;
    Py_XDECREF(answer);
    return is_enabled;
}

static bool is_torch_profiler_on(void) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch.autograd.profiler");
    bool is_on =
        module && (attribute_is(module, "_is_profiler_enabled", Py_True) || is_enabled_in_torch() ||
                   (may_have_schedule(module) && is_warming_up(module)));
    PyGILState_Release(gil);
    return is_on;
}

static void add_path(nbp_text *text, PyObject *path) {
    PyObject *bytes = path && PyUnicode_Check(path) ? PyUnicode_EncodeFSDefault(path) : NULL;
    if (bytes) {
        nbp_text_append(text, PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes) + 1);
    }
    Py_XDECREF(bytes);
    PyErr_Clear();
}

static void describe_python(nbp_cuda_python *python) {
    PyGILState_STATE gil = PyGILState_Ensure();
    add_path(&python->program, PySys_GetObject("executable"));
    PyObject *path = PySys_GetObject("path"); /* which another thread may change */
    PyObject *folders = path && PyList_Check(path) ? PyList_AsTuple(path) : NULL;
    for (Py_ssize_t at = 0; folders && at < PyTuple_GET_SIZE(folders); at++) {
        add_path(&python->folders, PyTuple_GET_ITEM(folders, at));
    }
    Py_XDECREF(folders);
    PyErr_Clear();
    PyObject *modules = PyImport_GetModuleDict();
    python->has_torch_monitor =
        PyDict_GetItemString(modules, "torch.profiler._cupti.cupti_python") ||
        PyDict_GetItemString(modules, "torch.profiler._cuspy.cupti_python");
    PyGILState_Release(gil);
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
    nbp_cuda_describe_python = describe_python;
    return PyModule_Create(&definition);
}
