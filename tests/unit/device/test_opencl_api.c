/* Our own declarations of OpenCL, against Khronos's headers. */
#include "recorder.h"

#include "tracer/device/opencl/api.h"
#include "tracer/device/opencl/calls.h"
#include "tracer/device/opencl/hooks.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <stdio.h>
#include <string.h>

#define SLOT(name) (offsetof(cl_icd_dispatch, name) / sizeof(void *))

static void constants_and_slots_agree(void **state) {
    (void)state;
#define CHECK_CONSTANT(name, value) assert_int_equal(CL_##name, value);
#define CHECK_SLOT(name, slot, ...) assert_int_equal(SLOT(name), slot);
#define CHECK_TYPE(name, slot, signature, type, value, ...) CHECK_CONSTANT(COMMAND_##type, value)
    NBP_CL_CONSTANTS(CHECK_CONSTANT)
    NBP_CL_FUNCTIONS(CHECK_SLOT)
    NBP_CL_WORK(CHECK_SLOT)
    NBP_CL_WORK(CHECK_TYPE)
    NBP_CL_OTHER_CALLS(CHECK_SLOT)
    assert_int_equal(CL_DEVICE_TYPE_ALL, NBP_CL_ALL_DEVICES);
    assert_int_equal(SLOT(clGetGLContextInfoKHR) + 1, NBP_CL_SLOTS_1_0);
    assert_int_equal(SLOT(clCreateEventFromGLsyncKHR) + 1, NBP_CL_SLOTS_1_1);
    assert_int_equal(SLOT(clCreateEventFromEGLSyncKHR) + 1, NBP_CL_SLOTS_1_2);
    assert_int_equal(SLOT(clGetKernelSubGroupInfoKHR) + 1, NBP_CL_SLOTS_2_0);
}

static int letter_of(const char *parameter) {
    return strstr(parameter, "num_events_in_wait_list")               ? 'n'
           : strstr(parameter, "cl_bool")                             ? 'b'
           : strstr(parameter, "cl_kernel ")                          ? 'k'
           : strchr(parameter, '*')                                   ? 'p'
           : strstr(parameter, "_flags ")                             ? 'l'
           : strstr(parameter, "int ") || strstr(parameter, "_info ") ? 'i'
                                                                      : 'p';
}

/* Spells the prototype in cl.h as calls.h does. */
static void check_signature(const char *header, const char *name, const char *expected) {
    char opening[64], prototype[2048], signature[32] = "";
    snprintf(opening, sizeof opening, "\n%s(", name);
    const char *found = strstr(header, opening);
    assert_non_null(found);
    snprintf(prototype, sizeof prototype, "%.*s", (int)strcspn(found, ";"), found);
    size_t count = 0;
    signature[count++] = memmem(found - 24, 24, "cl_int", 6) ? 'i' : 'p';
    for (char *rest = prototype, *parameter; (parameter = strsep(&rest, ","));) {
        signature[count++] = (char)letter_of(parameter);
    }
    assert_string_equal(signature, expected);
    assert_in_range(count - 1, 1, NBP_CL_MAX_PARAMETERS);
}

static void signatures_agree(void **state) {
    (void)state;
    static char header[1 << 18];
    FILE *file = fopen(OPENCL_HEADER, "r");
    assert_non_null(file);
    assert_in_range(fread(header, 1, sizeof header, file), 1, sizeof header - 1);
    fclose(file);
#define CHECK_SIGNATURE(name, slot, signature, ...) check_signature(header, #name, signature);
    NBP_CL_WORK(CHECK_SIGNATURE)
    NBP_CL_OTHER_CALLS(CHECK_SIGNATURE)
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_and_slots_agree),
        cmocka_unit_test(signatures_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
