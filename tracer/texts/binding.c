/* nbprof._core.texts. Its stub describes each function. */
#include "tracer/texts/binding.h"

int nbp_cell_text_from_python(PyObject *object, void *result) {
    nbp_cell_text *cell = result;
    long long number;
    PyObject *numbers;
    if (!PyArg_Parse(object, "(ssLS)", &cell->file, &cell->text, &number, &numbers)) {
        return 0;
    }
    cell->cell = number;
    cell->numbers = (const int32_t *)(const void *)PyBytes_AS_STRING(numbers);
    cell->number_count = (size_t)PyBytes_GET_SIZE(numbers) / sizeof *cell->numbers;
    return 1;
}

static PyObject *keep(PyObject *Py_UNUSED(module), PyObject *argument) {
    nbp_cell_text cell;
    if (!nbp_cell_text_from_python(argument, &cell)) {
        return NULL;
    }
    nbp_texts_keep(&cell);
    Py_RETURN_NONE;
}

PyObject *nbp_texts_module(void) {
    static PyMethodDef functions[] = {{"keep", keep, METH_O, NULL}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.texts",
                                     .m_size = -1, .m_methods = functions};
    return PyModule_Create(&definition);
}
