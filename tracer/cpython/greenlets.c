#include "tracer/cpython/greenlets.h"

static const void *first_chunk(const PyThreadState *state) {
    const _PyStackChunk *chunk = state->datastack_chunk;
    while (chunk && chunk->previous) {
        chunk = chunk->previous;
    }
    return chunk;
}

bool nbp_greenlets_follow(nbp_greenlet_mark *mark) {
    const PyThreadState *state = PyThreadState_GetUnchecked();
    atomic_store_explicit(&mark->chunk, state->datastack_chunk, memory_order_relaxed);
    bool is_known = mark->state_id == state->id;
    bool has_moved =
        atomic_load_explicit(&mark->version, memory_order_relaxed) != state->context_ver;
    /* A greenlet that has run only generators has no chunk yet. */
    if (is_known && !has_moved && mark->identity) {
        return false;
    }
    const void *identity = first_chunk(state);
    bool has_switched = is_known && has_moved && identity != mark->identity;
    mark->state_id = state->id;
    mark->identity = identity;
    atomic_store_explicit(&mark->version, state->context_ver, memory_order_relaxed);
    if (has_switched) {
        atomic_store_explicit(&mark->has_switched, true, memory_order_relaxed);
    }
    return has_switched;
}

bool nbp_greenlets_has_left(const nbp_greenlet_mark *mark, nbp_peek *peek, const void *state) {
    uint64_t version = mark->version;
    const void *chunk = mark->chunk;
    PyThreadState copy;
    return nbp_peek_read(peek, state, &copy, offsetof(PyThreadState, datastack_top)) &&
           copy.context_ver != version && copy.datastack_chunk != chunk && version == mark->version;
}

/* Borrowed. NULL until some thread has used greenlets: many libraries only import them. */
static PyTypeObject *greenlet_type_if_used(void) {
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "greenlet._greenlet");
    if (!module || !PyModule_Check(module)) {
        return NULL;
    }
    PyObject *threads = PyObject_CallMethod(module, "get_total_main_greenlets", NULL);
    bool is_used = !threads || PyObject_IsTrue(threads);
    Py_XDECREF(threads);
    PyErr_Clear();
    PyObject *type = PyDict_GetItemString(PyModule_GetDict(module), "greenlet");
    return is_used && type && PyType_Check(type) ? (PyTypeObject *)type : NULL;
}

/* `position` is a frame object. The frame that it stands for keeps it alive. */
static bool next_frame(nbp_stack *stack, nbp_frame *frame) {
    PyFrameObject *object = (PyFrameObject *)stack->position;
    if (!object) {
        return false;
    }
    PyCodeObject *code = PyFrame_GetCode(object);
    PyFrameObject *caller = PyFrame_GetBack(object);
    *frame = (nbp_frame){code, (size_t)PyFrame_GetLasti(object) / 2};
    stack->position = caller;
    Py_DECREF(code);
    Py_XDECREF(caller);
    return true;
}

static void visit_instances(PyTypeObject *type, void (*visit)(void *context, nbp_stack *stack),
                            void *context) {
    /* The base class's getter, since a subclass could run Python for the attribute. */
    PyObject *getter = PyObject_GetAttrString((PyObject *)type, "gr_frame");
    PyObject *gc = getter && Py_TYPE(getter)->tp_descr_get
                       ? PyImport_ImportModuleLevel("gc", NULL, NULL, NULL, 0)
                       : NULL;
    PyObject *objects = gc ? PyObject_CallMethod(gc, "get_objects", NULL) : NULL;
    for (Py_ssize_t at = 0; objects && at < PyList_Size(objects); at++) {
        PyObject *each = PyList_GET_ITEM(objects, at);
        if (PyObject_TypeCheck(each, type)) {
            PyObject *top = Py_TYPE(getter)->tp_descr_get(getter, each, NULL);
            if (top && PyFrame_Check(top)) {
                visit(context, &(nbp_stack){next_frame, top, false});
            }
            Py_XDECREF(top);
            PyErr_Clear();
        }
    }
    Py_XDECREF(objects);
    Py_XDECREF(gc);
    Py_XDECREF(getter);
}

void nbp_greenlets_visit_suspended(void (*visit)(void *context, nbp_stack *stack), void *context) {
    PyObject *raised, *value, *traceback;
    PyErr_Fetch(&raised, &value, &traceback);
    int collects = PyGC_Disable(); /* a finalizer could switch */
    PyTypeObject *type = greenlet_type_if_used();
    if (type) {
        visit_instances(type, visit, context);
    }
    if (collects) {
        PyGC_Enable();
    }
    PyErr_Restore(raised, value, traceback);
}
