#include "tracer/layers/python/layer_modules.h"

#include "tracer/layers/python/layer_names.h"

enum {
    MOST_NAMESAKES = 256, /* living modules with one name, path and caller; any more share a row */
    SPARE_GUESSES = 4096,
};

void nbp_layer_modules_free(nbp_layer_modules *modules) {
    for (size_t at = 0; at < modules->owners.count; at++) {
        Py_XDECREF(modules->owners.items[at].module);
    }
    nbp_array_free(&modules->owners);
    nbp_map_free(&modules->by_caller);
    nbp_map_free(&modules->by_module);
    nbp_map_free(&modules->by_name);
    nbp_names_free(&modules->paths);
    Py_CLEAR(modules->disable_modes);
}

/* Borrowed. NULL for NBP_OUTSIDE, and once the module is gone. */
static PyObject *module_of(const nbp_layer_modules *self, uint32_t layer) {
    PyObject *weak = layer < self->owners.count ? self->owners.items[layer].module : NULL;
    PyObject *module = weak ? PyObject_CallNoArgs(weak) : NULL;
    Py_XDECREF(module);
    return module == Py_None ? NULL : module;
}

static uint32_t recall(const nbp_layer_modules *self, const nbp_map *guesses, uint64_t key,
                       PyObject *module) {
    uint32_t layer = (uint32_t)nbp_map_get(guesses, key);
    return module_of(self, layer) == module ? layer : NBP_OUTSIDE;
}

/* Modules that are made anew in each step leave guesses behind. */
static void remember(const nbp_layer_modules *self, nbp_map *guesses, uint64_t key,
                     uint32_t layer) {
    if (guesses->count > 2 * self->owners.count + SPARE_GUESSES) {
        nbp_map_free(guesses);
    }
    nbp_map_put(guesses, key, layer);
}

/* `module` is NULL for a compiled function. */
static void find_path(const nbp_layer_modules *self, nbp_label *path, PyObject *module,
                      uint32_t caller) {
    for (uint32_t layer = caller; layer != NBP_OUTSIDE; layer = self->owners.items[layer].parent) {
        PyObject *ancestor = Py_XNewRef(module_of(self, layer)); /* the collector may run */
        nbp_label_set(path, self->owners.items[layer].path);
        bool is_found = module && ancestor && nbp_add_module_path(path, ancestor, module);
        Py_XDECREF(ancestor);
        if (is_found) {
            return;
        }
    }
    nbp_label_set(path, "");
    if (caller != NBP_OUTSIDE) {
        nbp_label_add(path, self->owners.items[caller].path);
        nbp_add_stray_path(path, module);
    }
}

/* Merging and comparing go by path, so a second namesake's ends in "#2". Its children's do not. */
static uint32_t add_layer(nbp_layer_modules *self, nbp_layer layer, int ordinal) {
    const char *path = nbp_names_keep(&self->paths, layer.path);
    nbp_label numbered;
    nbp_label_set(&numbered, layer.path);
    nbp_label_add(&numbered, "#");
    nbp_label_add_integer(&numbered, ordinal);
    layer.path = ordinal > 1 ? numbered.text : layer.path;
    uint32_t index = path ? nbp_layers_add(layer) : NBP_OUTSIDE;
    while (index != NBP_OUTSIDE && self->owners.count <= index) {
        index = nbp_array_push(&self->owners) ? index : NBP_OUTSIDE;
    }
    if (index != NBP_OUTSIDE) {
        self->owners.items[index] = (nbp_layer_owner){NULL, path, layer.parent};
    }
    return index;
}

/* A module takes over the row of a namesake that is gone, so `nn.ReLU()(x)` in a loop is one row.
 */
static uint32_t layer_named(nbp_layer_modules *self, nbp_layer wanted) {
    uint64_t key = nbp_label_key(nbp_label_key(wanted.parent, wanted.name), wanted.path);
    uint32_t layer;
    int tried = 1;
    for (; (layer = (uint32_t)nbp_map_get(&self->by_name, key)); tried++, key++) {
        if (!module_of(self, layer) || tried == MOST_NAMESAKES) {
            return layer;
        }
    }
    layer = add_layer(self, wanted, tried);
    return layer && nbp_map_put(&self->by_name, key, layer) ? layer : NBP_OUTSIDE;
}

static uint32_t meet(nbp_layer_modules *self, PyObject *callee, bool is_module, uint32_t caller) {
    for (uint32_t layer = caller; layer != NBP_OUTSIDE; layer = self->owners.items[layer].parent) {
        if (module_of(self, layer) == callee) {
            return layer; /* it is re-entered */
        }
    }
    nbp_label name, path;
    bool is_compiled = !is_module || nbp_name_module(&name, callee, self->disable_modes);
    if (!is_module) {
        nbp_name_compiled_function(&name, callee);
    }
    find_path(self, &path, is_module ? callee : NULL, caller);
    PyObject *weak = PyWeakref_NewRef(callee, NULL);
    nbp_drop_error();
    uint32_t layer =
        layer_named(self, (nbp_layer){name.text, path.text, caller, .is_compiled = is_compiled});
    if (layer == NBP_OUTSIDE) {
        Py_XDECREF(weak);
    } else {
        Py_XSETREF(self->owners.items[layer].module, weak);
    }
    return layer;
}

uint32_t nbp_layer_modules_find(nbp_layer_modules *self, PyObject *callee, bool is_module,
                                nbp_layers_position position) {
    uint64_t address = (uintptr_t)callee, key = address ^ (uint64_t)position.layer << 48;
    /* The backward pass calls it from anywhere, and it belongs where it ran forward. */
    uint32_t layer =
        position.is_recomputed ? recall(self, &self->by_module, address, callee) : NBP_OUTSIDE;
    layer = layer ? layer : recall(self, &self->by_caller, key, callee);
    if (!layer && (layer = meet(self, callee, is_module, position.layer))) {
        remember(self, &self->by_caller, key, layer);
    }
    if (layer) {
        remember(self, &self->by_module, address, layer);
    }
    return layer;
}
