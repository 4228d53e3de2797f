/* An OpenCL vendor that knows only ICD 2: its own table holds the two tags and nothing else. */
#include "tracer/device/opencl/api.h"

#include <stdio.h>
#include <string.h>

enum {
    UNLOAD_COMPILER_SLOT = 31
};

static uintptr_t tags[NBP_CL_SLOTS_2_0] = {
    [0] = NBP_CL_ICD2_TAG, [UNLOAD_COMPILER_SLOT] = NBP_CL_ICD2_TAG};
static void *platform[2] = {tags};

static int32_t platform_info(void *id, uint32_t what, size_t room, void *value, size_t *size) {
    (void)id, (void)size;
    snprintf(value, room, "%s", what == NBP_CL_PLATFORM_VERSION ? "OpenCL 3.0" : "");
    return NBP_CL_SUCCESS;
}

static int32_t list_platforms(uint32_t room, void **ids, uint32_t *count) {
    if (room) {
        *ids = platform;
    }
    if (count) {
        *count = 1;
    }
    return NBP_CL_SUCCESS;
}

static void *find_function(void *id, const char *name) {
    return id == platform && strcmp(name, "clGetPlatformInfo") == 0 ? (void *)platform_info : NULL;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0) {
        return list_platforms;
    }
    return strcmp(name, "clIcdGetFunctionAddressForPlatformKHR") ? NULL : (void *)find_function;
}

void set_loader_table(void **table) {
    platform[1] = table;
}
