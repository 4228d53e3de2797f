#include "tracer/device/opencl/hooks.h"

#include "tracer/device/opencl/vendors.h"
#include "tracer/hooks/libraries.h"

#include <stdlib.h>
#include <string.h>

typedef struct hooked_table {
    struct hooked_table *next;
    void **slots;
    size_t slot_count;
    bool is_installed;
    nbp_cl cl;
    void *originals[NBP_CL_SLOTS_2_0], *closures[NBP_CL_SLOTS_2_0]; /* NULL where not hooked */
    nbp_cl_hook hooks[];
} hooked_table;

static hooked_table *tables;

bool nbp_cl_forward(const nbp_cl_hook *hook, void *result, void **arguments) {
    ffi_call((ffi_cif *)&hook->cif, FFI_FN(hook->original), result, arguments);
    return hook->call->signature[0] == 'p' ? *(void **)result != NULL
                                           : (int32_t) * (ffi_sarg *)result == NBP_CL_SUCCESS;
}

static void enter(ffi_cif *cif, void *result, void **arguments, void *context) {
    (void)cif;
    const nbp_cl_hook *hook = context;
    hook->call->handler(hook, result, arguments);
}

static ffi_type *type_of(char letter) {
    return letter == 'l'                    ? &ffi_type_uint64
           : letter == 'p' || letter == 'k' ? &ffi_type_pointer
                                            : &ffi_type_sint32;
}

static int position(const char *parameters, char letter) {
    const char *found = strchr(parameters, letter);
    return found ? (int)(found - parameters) : -1;
}

/* Returns the closure's code, or NULL. */
static void *make_closure(nbp_cl_hook *hook) {
    const char *parameters = hook->call->signature + 1;
    hook->blocking_at = position(parameters, 'b');
    hook->kernel_at = position(parameters, 'k');
    hook->wait_list_at = position(parameters, 'n');
    unsigned count = 0;
    for (; parameters[count]; count++) {
        hook->types[count] = type_of(parameters[count]);
    }
    void *code = NULL;
    ffi_closure *closure = ffi_closure_alloc(sizeof *closure, &code);
    if (closure && (ffi_prep_cif(&hook->cif, FFI_DEFAULT_ABI, count,
                                 type_of(hook->call->signature[0]), hook->types) != FFI_OK ||
                    ffi_prep_closure_loc(closure, &hook->cif, enter, hook, code) != FFI_OK)) {
        ffi_closure_free(closure);
        return NULL;
    }
    return closure ? code : NULL;
}

static hooked_table *add_table(void **slots, size_t slot_count, const nbp_cl_call *calls) {
    size_t call_count = 0;
    while (calls[call_count].signature) {
        call_count++;
    }
    hooked_table *table = calloc(1, sizeof *table + call_count * sizeof *table->hooks);
    if (!table) {
        return NULL;
    }
    table->next = tables;
    table->slots = slots;
    table->slot_count = slot_count;
    nbp_cl_read_table(&table->cl, slots, slot_count);
    for (size_t at = 0; at < call_count; at++) {
        size_t slot = calls[at].slot;
        if (slot < slot_count && slots[slot]) {
            nbp_cl_hook *hook = &table->hooks[at];
            *hook = (nbp_cl_hook){.call = &calls[at], .cl = &table->cl, .original = slots[slot]};
            table->originals[slot] = slots[slot];
            table->closures[slot] = make_closure(hook);
            /* Half a set of hooks would give wrong numbers, so such a table gets none. */
            table->slot_count = table->closures[slot] ? table->slot_count : 0;
        }
    }
    return tables = table;
}

static nbp_cl_hooking install(hooked_table *table) {
    if (table->is_installed) {
        return NBP_CL_HOOKED_ALREADY;
    }
    table->is_installed =
        table->slot_count && nbp_libraries_patch(table->slots, table->closures, table->slot_count);
    return table->is_installed ? NBP_CL_HOOKED_NOW : NBP_CL_HOOKS_REFUSED;
}

nbp_cl_hooking nbp_cl_hooks_install(void **slots, size_t slot_count, const nbp_cl_call *calls) {
    hooked_table *table = tables;
    while (table && table->slots != slots) {
        table = table->next;
    }
    table = table ? table : add_table(slots, slot_count, calls);
    return table ? install(table) : NBP_CL_HOOKS_REFUSED;
}

void nbp_cl_hooks_reinstall(void) {
    for (hooked_table *table = tables; table; table = table->next) {
        install(table);
    }
}

void nbp_cl_hooks_remove(void) {
    for (hooked_table *table = tables; table; table = table->next) {
        if (table->is_installed) {
            table->is_installed =
                !nbp_libraries_patch(table->slots, table->originals, table->slot_count);
        }
    }
}
