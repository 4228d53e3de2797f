#include "tracer/lines/python/syntax.h"

typedef enum {
    LINE,
    COLUMN,
    END_LINE,
    END_COLUMN,
    NAME,
    DECORATORS,
    PATTERN,
    VALUE,
    BODY, /* from here on, the lists of statements, in the order of the text */
    HANDLERS,
    CASES,
    ELSE,
    FINALLY,
    FIELD_COUNT
} field;

typedef struct {
    nbp_statements *statements;
    PyObject *field_names[FIELD_COUNT];
    int32_t last_line; /* on which a statement started */
} reader;

/* A new reference, or NULL where the node has no such field. */
static PyObject *get(const reader *from, PyObject *node, field which) {
    PyObject *value = NULL;
    if (node && !PyErr_Occurred()) {
        PyObject_GetOptionalAttr(node, from->field_names[which], &value);
    }
    return value;
}

static int32_t get_number(const reader *from, PyObject *node, field which) {
    PyObject *value = get(from, node, which);
    int32_t number = value && PyLong_Check(value) ? (int32_t)PyLong_AsLong(value) : 0;
    Py_XDECREF(value);
    return number;
}

/* A new reference to the first or the last item of a list field, or NULL. */
static PyObject *get_end(const reader *from, PyObject *node, field which, bool last) {
    PyObject *list = get(from, node, which), *item = NULL;
    if (list && PyList_Check(list) && PyList_GET_SIZE(list)) {
        item = Py_NewRef(PyList_GET_ITEM(list, last ? PyList_GET_SIZE(list) - 1 : 0));
    }
    Py_XDECREF(list);
    return item;
}

static bool is_a(PyObject *node, const char *type_name) {
    const char *name = Py_TYPE(node)->tp_name, *dot = strrchr(name, '.');
    return strcmp(dot ? dot + 1 : name, type_name) == 0;
}

static nbp_statement_kind kind_of(const reader *from, PyObject *node, int32_t line) {
    if (is_a(node, "AnnAssign")) {
        /* Whether a bare annotation compiles to anything depends on the version. */
        PyObject *value = get(from, node, VALUE);
        bool is_bare = value == Py_None;
        Py_XDECREF(value);
        return is_bare ? NBP_STATEMENT_UNCOUNTED : NBP_STATEMENT_PLAIN;
    }
    if (!is_a(node, "For") && !is_a(node, "AsyncFor") && !is_a(node, "While")) {
        return NBP_STATEMENT_PLAIN;
    }
    PyObject *first = get_end(from, node, BODY, false);
    bool is_one_line = get_number(from, first, LINE) == line;
    Py_XDECREF(first);
    return is_one_line ? NBP_STATEMENT_ONE_LINE_LOOP : NBP_STATEMENT_LOOP;
}

static nbp_statement describe(const reader *from, PyObject *node) {
    /* A `case` has no position of its own. */
    PyObject *pattern = get(from, node, PATTERN);
    PyObject *last = pattern ? get_end(from, node, BODY, true) : Py_NewRef(node);
    PyObject *decorator = get_end(from, node, DECORATORS, false), *first = pattern ? pattern : node;
    nbp_statement statement = {
        .span = {get_number(from, decorator ? decorator : first, LINE),
                 decorator ? 0 : get_number(from, first, COLUMN), get_number(from, last, END_LINE),
                 get_number(from, last, END_COLUMN)},
        .line = get_number(from, first, LINE),
    };
    statement.kind = kind_of(from, node, statement.line);
    Py_XDECREF(pattern);
    Py_XDECREF(last);
    Py_XDECREF(decorator);
    return statement;
}

static bool add(reader *from, PyObject *node, nbp_statement statement) {
    if (is_a(node, "FunctionDef") || is_a(node, "AsyncFunctionDef") || is_a(node, "ClassDef")) {
        PyObject *name = get(from, node, NAME);
        const char *text = name ? PyUnicode_AsUTF8(name) : NULL;
        statement.name = text ? nbp_names_keep(&from->statements->names, text) : NULL;
        Py_XDECREF(name);
    }
    nbp_statement *slot = nbp_array_push(&from->statements->all);
    if (!slot) {
        return PyErr_NoMemory();
    }
    *slot = statement;
    from->last_line = statement.line;
    return true;
}

static bool read_children(reader *from, PyObject *node, uint32_t parent, uint32_t scope);

static bool read_statement(reader *from, PyObject *node, uint32_t parent, uint32_t scope) {
    nbp_statement statement = describe(from, node);
    uint32_t index = (uint32_t)from->statements->all.count;
    if (statement.line == from->last_line && parent == NBP_NOWHERE) {
        statement.kind = NBP_STATEMENT_UNCOUNTED; /* IPython compiles it apart from the first */
    } else if (statement.line == from->last_line) {
        nbp_statement *first = &from->statements->all.items[index - 1];
        if (index - 1 != parent) {
            first->span.end_line = statement.span.end_line;
            first->span.end_column = statement.span.end_column;
        }
        return !PyErr_Occurred();
    }
    statement.parent = parent;
    statement.scope = scope;
    return add(from, node, statement) &&
           read_children(from, node, index,
                         from->statements->all.items[index].name ? index : scope);
}

static bool read_children(reader *from, PyObject *node, uint32_t parent, uint32_t scope) {
    if (Py_EnterRecursiveCall(" while reading statements")) {
        return false;
    }
    bool ok = true;
    for (field which = BODY; ok && which < FIELD_COUNT; which++) {
        PyObject *list = get(from, node, which);
        for (Py_ssize_t at = 0; ok && list && PyList_Check(list) && at < PyList_GET_SIZE(list);
             at++) {
            ok = read_statement(from, PyList_GET_ITEM(list, at), parent, scope);
        }
        Py_XDECREF(list);
    }
    Py_LeaveRecursiveCall();
    return ok && !PyErr_Occurred();
}

bool nbp_syntax_read(PyObject *module, nbp_statements *statements) {
    static const char *const names[FIELD_COUNT] = {
        "lineno",         "col_offset", "end_lineno", "end_col_offset", "name",
        "decorator_list", "pattern",    "value",      "body",           "handlers",
        "cases",          "orelse",     "finalbody"};
    reader from = {.statements = statements};
    bool ok = true;
    for (int at = 0; ok && at < FIELD_COUNT; at++) {
        from.field_names[at] = PyUnicode_InternFromString(names[at]);
        ok = from.field_names[at];
    }
    ok = ok && read_children(&from, module, NBP_NOWHERE, NBP_NOWHERE);
    for (int at = 0; at < FIELD_COUNT; at++) {
        Py_XDECREF(from.field_names[at]);
    }
    return ok;
}
