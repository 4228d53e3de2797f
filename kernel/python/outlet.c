/* outlet(): lets C code outside the kernel update a display of the current request. */
#include "kernel/python/wire.h"

#include "base/outlet.h"

typedef struct {
    nbp_outlet outlet;
    nbp_kernel *kernel;
    nbp_message *parent;
} request_outlet;

static void update(const nbp_outlet *outlet, nbp_text *content) {
    const request_outlet *self = (const request_outlet *)outlet;
    nbp_draft draft = {.type = "update_display_data", .parent = self->parent, .content = *content};
    *content = (nbp_text){0};
    if (nbp_publisher_wait(self->kernel->publisher, 0)) {
        nbp_publisher_send_draft(self->kernel->publisher, &draft, NBP_NOW);
    } else {
        nbp_text_free(&draft.content);
    }
}

static void destroy(PyObject *capsule) {
    request_outlet *self = PyCapsule_GetPointer(capsule, NBP_OUTLET_NAME);
    nbp_message_release(&self->parent);
    free(self);
}

static PyObject *make_outlet(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    if (!nbp_wire_kernel) {
        Py_RETURN_NONE;
    }
    request_outlet *self = malloc(sizeof *self);
    if (!self) {
        return PyErr_NoMemory();
    }
    PyObject *capsule = PyCapsule_New(self, NBP_OUTLET_NAME, destroy);
    if (!capsule) {
        free(self);
        return NULL;
    }
    *self = (request_outlet){{update}, nbp_wire_kernel, nbp_wire_current_request()};
    return capsule;
}

bool nbp_wire_add_outlet(PyObject *module) {
    static PyMethodDef functions[] = {{"outlet", make_outlet, METH_NOARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
