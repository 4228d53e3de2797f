/* The hooks are C so that they add no frame: both libraries look at their callers' frames, and so
 * do warnings and tracebacks. They never raise an error of their own. */
#include "tracer/device/rapids/python/counter.h"

#include "tracer/cpython/exclusion.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/python/sites.h"

/* A callable with no name, which the function view therefore does not list. */
typedef struct hook_object hook_object;
typedef PyObject *hook_function(hook_object *hook, PyObject *arguments, PyObject *keywords);
struct hook_object {
    PyObject_HEAD
    hook_function *function;
    nbp_rapids_counter *counter;
    PyObject *original;       /* what it stands in for; may be NULL */
    Py_ssize_t first_operand; /* in the arguments of cudf.pandas's routing function */
};

/* NULL, with no exception, for anything but well-formed text. */
static const char *text_of(PyObject *object) {
    const char *text = object && PyUnicode_Check(object) ? PyUnicode_AsUTF8(object) : NULL;
    PyErr_Clear();
    return text;
}

static int64_t nanoseconds(double seconds) {
    return llround(seconds * 1e9);
}

static void count(nbp_rapids_counter *self, PyObject *name, PyObject *reason, nbp_dispatch call) {
    NBP_EXCLUSIVE_SCOPE();
    call.name = text_of(name);
    call.reason = text_of(reason);
    if (!self->recording || !call.name) {
        return;
    }
    uint32_t row = self->recording->sampling.lines
                       ? nbp_sites_row(self->recording, nbp_sites_current(self->recording))
                       : NBP_NOWHERE;
    call.line_row = row == NBP_NOWHERE ? NBP_NONE : (int64_t)row;
    call.thread = PyThread_get_thread_ident();
    nbp_dispatches_add(&self->dispatches, &call);
}

/* cuml.accel's Callback: (qualname, duration in seconds, reason=None). */
static PyObject *on_cuml_call(nbp_rapids_counter *self, PyObject *arguments, PyObject *keywords,
                              bool accelerated) {
    nbp_dispatch call = {.accelerated = accelerated, .end_ns = nbp_monotonic_ns()};
    Py_ssize_t size = PyTuple_GET_SIZE(arguments);
    if (size < 2 || !PyFloat_Check(PyTuple_GET_ITEM(arguments, 1))) {
        self->met_unknown_result = true;
        Py_RETURN_NONE;
    }
    call.duration_ns = nanoseconds(PyFloat_AS_DOUBLE(PyTuple_GET_ITEM(arguments, 1)));
    PyObject *reason = size > 2   ? PyTuple_GET_ITEM(arguments, 2)
                       : keywords ? PyDict_GetItemString(keywords, "reason")
                                  : NULL;
    count(self, PyTuple_GET_ITEM(arguments, 0), reason, call);
    Py_RETURN_NONE;
}

static PyObject *on_gpu_call(hook_object *hook, PyObject *arguments, PyObject *keywords) {
    return on_cuml_call(hook->counter, arguments, keywords, true);
}

static PyObject *on_cpu_call(hook_object *hook, PyObject *arguments, PyObject *keywords) {
    return on_cuml_call(hook->counter, arguments, keywords, false);
}

/* Reads the proxy's own dict, since asking it for an attribute can move data off the GPU. */
static PyObject *wrapped_function_name(PyObject *proxy) {
    PyObject *dict = PyObject_GenericGetDict(proxy, NULL);
    PyObject *slow = dict ? PyDict_GetItemString(dict, "_fsproxy_slow") : NULL;
    PyObject *name = slow ? PyObject_GetAttrString(slow, "__qualname__") : NULL;
    Py_XDECREF(dict);
    PyErr_Clear();
    return name ? name : PyType_GetName(Py_TYPE(proxy));
}

/* What the user called, when cudf.pandas applies `function` to `operands`. NULL for its own
 * look-ups on classes. */
static PyObject *routed_name(PyObject *function, PyObject *const *operands, Py_ssize_t size) {
    PyObject *function_name = PyObject_GetAttrString(function, "__name__"), *name = NULL;
    const char *verb = text_of(function_name);
    if (!verb || size < 1) {
        return function_name;
    }
    const char *type_name = Py_TYPE(operands[0])->tp_name;
    bool is_getattr = strcmp(verb, "getattr") == 0;
    if (PyType_Check(operands[0])) {
        name = is_getattr ? NULL : PyType_GetName((PyTypeObject *)operands[0]);
    } else if (strcmp(verb, "call_operator") == 0) {
        name = wrapped_function_name(operands[0]);
    } else {
        const char *attribute = is_getattr && size > 1 ? text_of(operands[1]) : NULL;
        name = attribute      ? PyUnicode_FromFormat("%s.%s", type_name, attribute)
               : *verb == '<' ? PyUnicode_FromString(type_name)
                              : PyUnicode_FromFormat("%s.%s", type_name, verb);
    }
    Py_DECREF(function_name);
    return name;
}

/* Why this thread's innermost routed call fell back. */
static _Thread_local PyObject *fallback_reason;

/* Stands in for cudf.pandas's _fast_slow_function_call, which returns (result, ran on the GPU). */
static PyObject *route(hook_object *hook, PyObject *tuple, PyObject *keywords) {
    nbp_rapids_counter *self = hook->counter;
    PyObject **arguments = PySequence_Fast_ITEMS(tuple);
    Py_ssize_t size = PyTuple_GET_SIZE(tuple), first = hook->first_operand;
    PyObject *outer_reason = fallback_reason;
    fallback_reason = NULL;
    int64_t start_ns = nbp_monotonic_ns();
    PyObject *result = PyObject_Call(hook->original, tuple, keywords);
    nbp_dispatch call = {.end_ns = nbp_monotonic_ns()};
    call.duration_ns = call.end_ns - start_ns;
    PyObject *reason = fallback_reason;
    fallback_reason = outer_reason;

    bool is_pair = result && PyTuple_CheckExact(result) && PyTuple_GET_SIZE(result) == 2 &&
                   PyBool_Check(PyTuple_GET_ITEM(result, 1));
    self->met_unknown_result |= result && !is_pair;
    if ((is_pair || (!result && reason)) && size >= first) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        call.accelerated = is_pair && PyTuple_GET_ITEM(result, 1) == Py_True;
        PyObject *name = routed_name(arguments[0], arguments + first, size - first);
        count(self, name, reason, call);
        Py_XDECREF(name);
        PyErr_Restore(type, value, traceback);
    }
    Py_XDECREF(reason);
    return result;
}

/* Stands in for _slow_function_call, which cudf.pandas calls while it handles the GPU's refusal.
 * str() of that error could run anything, such as a DataFrame's repr, so only text is quoted. */
static PyObject *fall_back(hook_object *hook, PyObject *arguments, PyObject *keywords) {
    PyObject *error = PyErr_GetHandledException();
    if (error && PyExceptionInstance_Check(error)) {
        PyObject *parts = ((PyBaseExceptionObject *)error)->args;
        const char *message =
            parts && PyTuple_GET_SIZE(parts) ? text_of(PyTuple_GET_ITEM(parts, 0)) : NULL;
        const char *kind = Py_TYPE(error)->tp_name;
        bool is_bare = Py_IS_TYPE(error, (PyTypeObject *)PyExc_Exception);
        Py_XSETREF(fallback_reason, is_bare
                                        ? PyUnicode_FromString(message ? message : "NotImplemented")
                                    : !message ? PyUnicode_FromString(kind)
                                               : PyUnicode_FromFormat("%s: %s", kind, message));
        PyErr_Clear();
    }
    Py_XDECREF(error);
    return PyObject_Call(hook->original, arguments, keywords);
}

static PyObject *hook_call(hook_object *hook, PyObject *arguments, PyObject *keywords) {
    return hook->function(hook, arguments, keywords);
}

static void hook_dealloc(hook_object *hook) {
    Py_DECREF(hook->counter);
    Py_XDECREF(hook->original);
    PyObject_Free(hook);
}

static PyTypeObject hook_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.tracer.RapidsHook",
    .tp_basicsize = sizeof(hook_object),
    .tp_call = (ternaryfunc)hook_call,
    .tp_dealloc = (destructor)hook_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
};

static PyObject *new_hook(nbp_rapids_counter *counter, hook_function *function, PyObject *original,
                          Py_ssize_t first_operand) {
    hook_object *hook = PyObject_New(hook_object, &hook_type);
    if (hook) {
        hook->function = function;
        hook->counter = (nbp_rapids_counter *)Py_NewRef(counter);
        hook->original = Py_XNewRef(original);
        hook->first_operand = first_operand;
    }
    return (PyObject *)hook;
}

static PyObject *counter_callback(nbp_rapids_counter *self, void *function) {
    return new_hook(self, function, NULL, 0);
}

static PyObject *counter_routing_hook(nbp_rapids_counter *self, PyObject *arguments) {
    PyObject *original;
    Py_ssize_t first;
    if (!PyArg_ParseTuple(arguments, "On", &original, &first)) {
        return NULL;
    }
    return first < 1 ? PyErr_Format(PyExc_ValueError, "the operands follow the function")
                     : new_hook(self, route, original, first);
}

static PyObject *counter_fallback_hook(nbp_rapids_counter *self, PyObject *original) {
    return new_hook(self, fall_back, original, 0);
}

static PyObject *counter_add_sum(nbp_rapids_counter *self, PyObject *arguments) {
    NBP_EXCLUSIVE_SCOPE();
    nbp_dispatch sum = {0};
    int accelerated;
    long long calls;
    double seconds;
    if (!PyArg_ParseTuple(arguments, "spLd|z", &sum.name, &accelerated, &calls, &seconds,
                          &sum.reason)) {
        return NULL;
    }
    sum.accelerated = accelerated;
    sum.duration_ns = nanoseconds(seconds);
    nbp_dispatches_add_sum(&self->dispatches, &sum, calls);
    Py_RETURN_NONE;
}

static void counter_dealloc(nbp_rapids_counter *self) {
    nbp_dispatches_free(&self->dispatches);
    Py_TYPE(self)->tp_free(self);
}

static PyGetSetDef counter_callbacks[] = {
    {"_on_gpu_call", (getter)counter_callback, NULL, NULL, on_gpu_call},
    {"_on_cpu_call", (getter)counter_callback, NULL, NULL, on_cpu_call},
    {0},
};

static PyMethodDef counter_methods[] = {
    {"routing_hook", NBP_METHOD(counter_routing_hook), METH_VARARGS, NULL},
    {"fallback_hook", NBP_METHOD(counter_fallback_hook), METH_O, NULL},
    {"add_sum", NBP_METHOD(counter_add_sum), METH_VARARGS, NULL},
    {0},
};

static PyTypeObject counter_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.tracer.RapidsCounter",
    .tp_basicsize = sizeof(nbp_rapids_counter),
    .tp_dealloc = (destructor)counter_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_methods = counter_methods,
    .tp_getset = counter_callbacks,
};

nbp_rapids_counter *nbp_rapids_counter_new(void) {
    bool is_ready = PyType_Ready(&hook_type) == 0 && PyType_Ready(&counter_type) == 0;
    return is_ready ? (nbp_rapids_counter *)PyType_GenericAlloc(&counter_type, 0) : NULL;
}
