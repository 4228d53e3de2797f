/* What the files of the extension module nbprof.kernel._wire share. Needs the GIL, or on a
 * free-threaded Python an attached thread. Nothing here relies on the GIL to keep threads apart.
 *
 * No lock of the kernel is held while Python runs, and none of its threads takes the GIL, so the
 * two cannot deadlock. */
#ifndef NBP_KERNEL_PYTHON_WIRE_H
#define NBP_KERNEL_PYTHON_WIRE_H

#include "base/binding.h"
#include "kernel/kernel.h"

#if PY_VERSION_HEX < 0x030D0000
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

enum {
    NBP_SIGNAL_CHECK_MS = 50 /* how long a wait without the GIL lasts at most */
};

/* module.c. The kernel is NULL until it is open, and in a forked child. */
extern nbp_kernel *nbp_wire_kernel;
/* Raises RuntimeError where it is NULL. */
bool nbp_wire_require_kernel(void);

/* request.c */
typedef struct {
    PyObject_HEAD
    nbp_message *message;
} nbp_request_object;

extern PyTypeObject nbp_request_type;
bool nbp_wire_add_requests(PyObject *module);
/* Steals `message`. None for NULL. */
PyObject *nbp_request_to_python(nbp_message *message);
/* A new reference to the request that the calling task or thread works for, or NULL. */
nbp_message *nbp_wire_current_request(void);

/* Makes the request that was left on `object` the current one, and returns it. NULL, with no
 * exception, if there is none. */
PyObject *nbp_wire_adopt_request(PyObject *object);
/* Calls `function` with that request as the current one. A thread that starts with a copy of its
 * starter's context, as in a free-threaded Python, then has the request that was meant for it. */
PyObject *nbp_wire_call_for_object(PyObject *object, PyObject *function, PyObject *arguments,
                                   PyObject *keywords);
#define NBP_REQUEST_ATTRIBUTE "_nbprof_request"

/* The other files add their types and functions to the module. */
bool nbp_wire_add_handover(PyObject *module);
bool nbp_wire_add_lanes(PyObject *module);
bool nbp_wire_add_output(PyObject *module);
bool nbp_wire_add_outlet(PyObject *module);
bool nbp_wire_add_input(PyObject *module);
bool nbp_wire_add_interrupts(PyObject *module);

/* reminder.c, for the main thread. Opening may raise. Attach it whenever SIGINT has just been given
 * a Python function as its handler, with no exception set. */
bool nbp_wire_open_reminder(void);
void nbp_wire_attach_reminder(void);

/* to_json.c. Appends `value` as JSON, or raises. */
bool nbp_wire_to_json(nbp_text *json, PyObject *value);
/* A string's UTF-8, with lone surrogates spelled as escapes. It lives as long as `*owner`, a new
 * reference. */
const char *nbp_wire_utf8(PyObject *string, PyObject **owner, size_t *size_bytes);

#endif
