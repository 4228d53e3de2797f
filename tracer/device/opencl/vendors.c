#include "tracer/device/opencl/vendors.h"

#include "base/array.h"
#include "tracer/hooks/libraries.h"

#include <dlfcn.h>
#include <string.h>

enum {
    MAX_PLATFORMS = 16,
    MAX_DEVICES = 64
};

/* How every OpenCL object begins. Only under ICD 2 has it the second member. */
typedef struct {
    void **vendor_table, **loader_table;
} object;

typedef struct {
    object *id;
    size_t slot_count;
} platform;

typedef void *function_finder(object *id, const char *name);

static nbp_library_cursor cursor;
static NBP_ARRAY(platform) platforms;
static nbp_map loaders, loader_tables; /* sets of addresses */

void nbp_cl_read_table(nbp_cl *cl, void *const *table, size_t slot_count) {
#define READ(name, slot, type) cl->name = (slot) < slot_count ? table[slot] : NULL;
    NBP_CL_FUNCTIONS(READ)
}

static bool is_icd2(const object *id) {
    return (uintptr_t)id->vendor_table[0] == NBP_CL_ICD2_TAG;
}

static size_t count_slots(object *id, function_finder *find) {
    nbp_cl cl;
    nbp_cl_read_table(&cl, id->vendor_table, NBP_CL_SLOTS_1_0);
    if (is_icd2(id) && find) { /* such a vendor need not fill its own table */
        cl.clGetPlatformInfo = find(id, "clGetPlatformInfo");
    }
    char version[1024] = "";
    if (!cl.clGetPlatformInfo ||
        cl.clGetPlatformInfo(id, NBP_CL_PLATFORM_VERSION, sizeof version - 1, version, NULL)) {
        return 0;
    }
    return strcmp(version, "OpenCL 2") >= 0     ? NBP_CL_SLOTS_2_0
           : strcmp(version, "OpenCL 1.2") >= 0 ? NBP_CL_SLOTS_1_2
           : strcmp(version, "OpenCL 1.1") >= 0 ? NBP_CL_SLOTS_1_1
                                                : NBP_CL_SLOTS_1_0;
}

static void add_platform(object *id, function_finder *find) {
    for (size_t at = 0; at < platforms.count; at++) {
        if (platforms.items[at].id == id) {
            return;
        }
    }
    size_t slot_count = count_slots(id, find);
    platform *row = slot_count ? nbp_array_push(&platforms) : NULL;
    if (row) {
        *row = (platform){id, slot_count};
    }
}

static void inspect(const nbp_library *library, void *context) {
    (void)context;
    void *(*extension)(const char *) = nbp_library_symbol(library, "clGetExtensionFunctionAddress");
    if (!extension) {
        return;
    }
    nbp_cl_platforms *list = nbp_library_symbol(library, "clIcdGetPlatformIDsKHR");
    void *loader = list ? NULL : nbp_library_symbol(library, "clGetPlatformIDs");
    if (loader) {
        /* Any call into a loader would make it load the vendors. It stays, as its tables must. */
        nbp_library_keep(library);
        nbp_map_put(&loaders, (uintptr_t)loader, 1);
        return;
    }
    if (!list) {
        list = extension("clIcdGetPlatformIDsKHR");
    }
    void *ids[MAX_PLATFORMS];
    uint32_t count = 0;
    if (list && list(0, NULL, &count) == NBP_CL_SUCCESS && count) {
        count = count < MAX_PLATFORMS ? count : MAX_PLATFORMS;
        if (list(count, ids, NULL) == NBP_CL_SUCCESS && nbp_library_keep(library)) {
            for (uint32_t at = 0; at < count; at++) {
                add_platform(ids[at], extension("clIcdGetFunctionAddressForPlatformKHR"));
            }
        }
    }
}

void nbp_cl_find_tables(void (*found)(void **table, size_t slot_count)) {
    nbp_libraries_visit(&cursor, inspect, NULL);
    for (size_t at = 0; at < platforms.count; at++) {
        const platform *row = &platforms.items[at];
        /* A loader from before ICD 2 uses the vendor's table, tagged or not. */
        found(row->id->vendor_table, row->slot_count);
        if (is_icd2(row->id) && row->id->loader_table) {
            nbp_map_put(&loader_tables, (uintptr_t)row->id->loader_table, 1);
            found(row->id->loader_table, row->slot_count);
        }
    }
}

bool nbp_cl_tables_may_be_hidden(void) {
    return loader_tables.count && loader_tables.count < loaders.count;
}

static void find_loader(const nbp_library *library, void *context) {
    void **loader = context;
    if (!*loader && nbp_library_symbol(library, "clGetPlatformIDs") &&
        !nbp_library_symbol(library, "clIcdGetPlatformIDsKHR")) {
        *loader = nbp_library_keep(library);
    }
}

static size_t describe_devices(void *loader, void *id, nbp_text *found) {
    nbp_cl_info *platform_info = dlsym(loader, "clGetPlatformInfo");
    nbp_cl_info *device_info = dlsym(loader, "clGetDeviceInfo");
    nbp_cl_devices *list = dlsym(loader, "clGetDeviceIDs");
    void *devices[MAX_DEVICES];
    uint32_t count = 0;
    if (!platform_info || !device_info || !list ||
        list(id, NBP_CL_ALL_DEVICES, MAX_DEVICES, devices, &count) != NBP_CL_SUCCESS) {
        return 0;
    }
    char vendor[256] = "";
    platform_info(id, NBP_CL_PLATFORM_NAME, sizeof vendor - 1, vendor, NULL);
    for (uint32_t at = 0; at < count && at < MAX_DEVICES; at++) {
        char name[256] = "";
        device_info(devices[at], NBP_CL_DEVICE_NAME, sizeof name - 1, name, NULL);
        nbp_text_format(found, "%s%s (%s)", found->size_bytes ? ", " : "", name, vendor);
    }
    return count;
}

bool nbp_cl_describe_vendors(nbp_text *found, nbp_error *error) {
    void *loader = NULL;
    nbp_libraries_visit(NULL, find_loader, &loader);
    if (!loader && !(loader = dlopen("libOpenCL.so.1", RTLD_LAZY))) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "there is no OpenCL loader (%s)", dlerror());
    }
    nbp_cl_platforms *list = dlsym(loader, "clGetPlatformIDs");
    void *ids[MAX_PLATFORMS];
    uint32_t count = 0;
    if (!list || list(MAX_PLATFORMS, ids, &count) != NBP_CL_SUCCESS || !count) {
        return nbp_fail(error, NBP_ERROR_SYSTEM,
                        "the OpenCL loader found no driver (see /etc/OpenCL/vendors)");
    }
    size_t device_count = 0;
    for (uint32_t at = 0; at < count && at < MAX_PLATFORMS; at++) {
        device_count += describe_devices(loader, ids[at], found);
    }
    return device_count || nbp_fail(error, NBP_ERROR_SYSTEM, "no OpenCL driver has a device");
}
