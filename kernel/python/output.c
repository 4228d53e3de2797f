/* What a cell sends to the notebook: Stream, behind sys.stdout and sys.stderr, and publish(). */
#include "kernel/python/wire.h"

#include <limits.h>

#include "base/utf8.h"
#include "kernel/log.h"

typedef struct {
    PyObject_HEAD
    int descriptor;
    /* What a forked child has written of its current line. Both are under the object's lock. */
    nbp_text child_line;
    bool flush_is_pending;
} stream_object;

/* Keeps a flood at the client's pace. Returns false if a signal's handler raised. */
static bool wait_for_room(void) {
    for (bool room = nbp_publisher_wait(nbp_wire_kernel->publisher, 0); !room;) {
        Py_BEGIN_ALLOW_THREADS
        room = nbp_publisher_wait(nbp_wire_kernel->publisher, NBP_SIGNAL_CHECK_MS);
        Py_END_ALLOW_THREADS
        if (PyErr_CheckSignals() != 0) {
            return false;
        }
    }
    return true;
}

static bool write_to_notebook(int descriptor, const char *bytes, size_t size_bytes) {
    nbp_message *parent = nbp_wire_current_request();
    bool going = true;
    while (going && size_bytes) {
        size_t part_bytes = size_bytes > NBP_BATCH_BYTES
                                ? nbp_utf8_whole_bytes(bytes, NBP_BATCH_BYTES)
                                : size_bytes;
        nbp_streams_write(nbp_wire_kernel->streams, descriptor, parent, bytes, part_bytes);
        bytes += part_bytes;
        size_bytes -= part_bytes;
        going = wait_for_room();
    }
    nbp_message_release(&parent);
    return going;
}

static void flush_child_line(stream_object *self) {
    nbp_write_all(self->descriptor, self->child_line.bytes, self->child_line.size_bytes);
    nbp_text_free(&self->child_line);
}

static int run_pending_flush(void *argument) {
    stream_object *self = argument;
    Py_BEGIN_CRITICAL_SECTION(self);
    self->flush_is_pending = false;
    flush_child_line(self);
    Py_END_CRITICAL_SECTION();
    Py_DECREF(self);
    return 0;
}

/* A child has only the descriptor. Joining the pieces of one print keeps a pool's workers apart.
 * A child is often ended without a flush, so an unfinished line waits only until Python next checks
 * for signals. */
static void write_from_child(stream_object *self, const char *bytes, size_t size_bytes) {
    nbp_text_append(&self->child_line, bytes, size_bytes);
    if (self->child_line.size_bytes >= PIPE_BUF || memchr(bytes, '\n', size_bytes) ||
        memchr(bytes, '\r', size_bytes)) {
        flush_child_line(self);
    } else if (!self->flush_is_pending && Py_AddPendingCall(run_pending_flush, self) == 0) {
        self->flush_is_pending = true;
        Py_INCREF(self);
    }
}

static PyObject *stream_write(stream_object *self, PyObject *string) {
    if (!PyUnicode_Check(string)) {
        return PyErr_Format(PyExc_TypeError, "write() argument must be str, not %s",
                            Py_TYPE(string)->tp_name);
    }
    PyObject *owner;
    size_t size_bytes;
    const char *bytes = nbp_wire_utf8(string, &owner, &size_bytes);
    if (!bytes) {
        return NULL;
    }
    bool written = true;
    if (nbp_wire_kernel) {
        written = write_to_notebook(self->descriptor, bytes, size_bytes);
    } else {
        Py_BEGIN_CRITICAL_SECTION(self);
        write_from_child(self, bytes, size_bytes);
        Py_END_CRITICAL_SECTION();
    }
    Py_DECREF(owner);
    return written ? PyLong_FromSsize_t(PyUnicode_GET_LENGTH(string)) : NULL;
}

static PyObject *stream_flush(stream_object *self, PyObject *Py_UNUSED(arguments)) {
    if (nbp_wire_kernel) {
        nbp_streams_hurry(nbp_wire_kernel->streams);
    } else {
        Py_BEGIN_CRITICAL_SECTION(self);
        flush_child_line(self);
        Py_END_CRITICAL_SECTION();
    }
    Py_RETURN_NONE;
}

static int stream_init(stream_object *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    return PyArg_ParseTuple(arguments, "i", &self->descriptor) ? 0 : -1;
}

static void stream_dealloc(stream_object *self) {
    flush_child_line(self);
    Py_TYPE(self)->tp_free(self);
}

static bool copy_buffers(nbp_frames *frames, PyObject *buffers) {
    PyObject *all = PySequence_Tuple(buffers);
    bool copied = all;
    for (Py_ssize_t at = 0; copied && at < PyTuple_GET_SIZE(all); at++) {
        Py_buffer view;
        copied = PyObject_GetBuffer(PyTuple_GET_ITEM(all, at), &view, PyBUF_ANY_CONTIGUOUS) == 0;
        if (copied) {
            nbp_frames_copy(frames, view.buf, (size_t)view.len);
            PyBuffer_Release(&view);
        }
    }
    Py_XDECREF(all);
    return copied;
}

static PyObject *publish(PyObject *Py_UNUSED(module), PyObject *arguments) {
    nbp_draft draft = {0};
    PyObject *content, *metadata = Py_None, *buffers = Py_None;
    if (!PyArg_ParseTuple(arguments, "sO|OOz", &draft.type, &content, &metadata, &buffers,
                          &draft.id)) {
        return NULL;
    }
    if (!nbp_wire_kernel) {
        Py_RETURN_FALSE;
    }

    nbp_message *parent = nbp_wire_current_request();
    nbp_frames frames = {0};
    bool made = nbp_wire_to_json(&draft.content, content) &&
                (metadata == Py_None || nbp_wire_to_json(&draft.metadata, metadata));
    if (made) {
        draft.parent = parent;
        frames = nbp_session_encode(&nbp_wire_kernel->session, &draft);
        made = (buffers == Py_None || copy_buffers(&frames, buffers)) &&
               (!frames.failed || PyErr_NoMemory());
    }
    bool is_input = strcmp(draft.type, "execute_input") == 0;
    if (made) {
        nbp_streams_flush(nbp_wire_kernel->streams);
        nbp_publisher_send(nbp_wire_kernel->publisher, &frames,
                           is_input ? NBP_SOON : NBP_SOON_OUTPUT);
    }
    nbp_frames_free(&frames);
    nbp_text_free(&draft.content);
    nbp_text_free(&draft.metadata);
    nbp_message_release(&parent);
    /* A cell sends each of these once at most, and must not be held up by an earlier flood. */
    bool floods = !is_input && strcmp(draft.type, "error") != 0;
    return made && (!floods || wait_for_room()) ? Py_NewRef(Py_True) : NULL;
}

bool nbp_wire_add_output(PyObject *module) {
    static PyMethodDef functions[] = {{"publish", publish, METH_VARARGS, NULL}, {0}};
    static PyMethodDef methods[] = {{"write", NBP_METHOD(stream_write), METH_O, NULL},
                                    {"flush", NBP_METHOD(stream_flush), METH_NOARGS, NULL},
                                    {0}};
    static PyTypeObject type = {
        PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof.kernel._wire.Stream",
        .tp_basicsize = sizeof(stream_object),
        .tp_new = PyType_GenericNew,
        .tp_init = (initproc)stream_init,
        .tp_dealloc = (destructor)stream_dealloc,
        .tp_methods = methods,
    };
    return PyModule_AddType(module, &type) == 0 && PyModule_AddFunctions(module, functions) == 0;
}
