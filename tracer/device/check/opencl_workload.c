/* A kernel, a copy and a fill on any OpenCL device, timed by their events. An event gives the start
 * and the end of its own command, so no gap is counted and the work can be short. */
#include "tracer/device/check/workload.h"

#include "base/array.h"
#include "tracer/device/opencl/api.h"

#include <dlfcn.h>
#include <string.h>

#define WAIT_LIST uint32_t, void *const *, void **

/* From cl.h. */
#define FUNCTIONS(X)                                                                               \
    X(clGetPlatformIDs, int32_t, (uint32_t, void **, uint32_t *))                                  \
    X(clGetDeviceIDs, int32_t, (void *, uint64_t, uint32_t, void **, uint32_t *))                  \
    X(clGetDeviceInfo, int32_t, (void *, uint32_t, size_t, void *, size_t *))                      \
    X(clCreateContext, void *, (void *, uint32_t, void **, void *, void *, int32_t *))             \
    X(clCreateCommandQueue, void *, (void *, void *, uint64_t, int32_t *))                         \
    X(clCreateBuffer, void *, (void *, uint64_t, size_t, void *, int32_t *))                       \
    X(clCreateProgramWithSource, void *, (void *, uint32_t, const char **, size_t *, int32_t *))   \
    X(clBuildProgram, int32_t, (void *, uint32_t, void **, const char *, void *, void *))          \
    X(clCreateKernel, void *, (void *, const char *, int32_t *))                                   \
    X(clSetKernelArg, int32_t, (void *, uint32_t, size_t, const void *))                           \
    X(clEnqueueNDRangeKernel, int32_t,                                                             \
      (void *, void *, uint32_t, size_t *, size_t *, size_t *, WAIT_LIST))                         \
    X(clEnqueueCopyBuffer, int32_t, (void *, void *, void *, size_t, size_t, size_t, WAIT_LIST))   \
    X(clEnqueueFillBuffer, int32_t,                                                                \
      (void *, void *, const void *, size_t, size_t, size_t, WAIT_LIST))                           \
    X(clWaitForEvents, int32_t, (uint32_t, void *const *))                                         \
    X(clGetEventProfilingInfo, int32_t, (void *, uint32_t, size_t, void *, size_t *))              \
    X(clReleaseEvent, int32_t, (void *))                                                           \
    X(clReleaseKernel, int32_t, (void *))                                                          \
    X(clReleaseProgram, int32_t, (void *))                                                         \
    X(clReleaseMemObject, int32_t, (void *))                                                       \
    X(clReleaseCommandQueue, int32_t, (void *))                                                    \
    X(clReleaseContext, int32_t, (void *))

static const char spin_source[] = "kernel void spin(global uint *out) {\n"
                                  "    uint value = *out;\n"
                                  "    for (uint turn = 0; turn < 1000000; turn++)\n"
                                  "        value = value * value + turn;\n"
                                  "    *out = value;\n"
                                  "}\n";

enum {
    MAX_PLATFORMS = 16,
    MAX_DEVICES = 64,
    HALF_BYTES = 16 << 20,
    BUFFER_BYTES = 2 * HALF_BYTES
};

enum {
    KERNEL,
    COPY,
    FILL
};
static const char *const tasks[] = {"kernel", "copy", "fill"};

static struct { FUNCTIONS(NBP_WORKLOAD_MEMBER) } api;

typedef struct {
    void *context, *queue, *buffer, *program, *kernel, *event;
} open_objects;

static void *devices[MAX_DEVICES];
static open_objects made;
static int32_t creation_status;

static bool check(int32_t status, const char *function, nbp_error *error) {
    return status == NBP_CL_SUCCESS ||
           nbp_fail(error, NBP_ERROR_SYSTEM, "%s reports error %d", function, status);
}

#define CALL(function, ...) check(api.function(__VA_ARGS__), #function, error)
#define CREATE(member, function, ...)                                                              \
    (made.member = api.function(__VA_ARGS__, &creation_status),                                    \
     check(creation_status, #function, error))

static bool count_devices(size_t *count, nbp_error *error) {
    void *library = dlopen("libOpenCL.so.1", RTLD_LAZY);
    FUNCTIONS(NBP_WORKLOAD_LOOK_UP)
    void *platforms[MAX_PLATFORMS];
    uint32_t platform_count;
    if (!CALL(clGetPlatformIDs, MAX_PLATFORMS, platforms, &platform_count)) {
        return false;
    }
    *count = 0;
    for (uint32_t at = 0; at < platform_count && at < MAX_PLATFORMS; at++) {
        uint32_t room = MAX_DEVICES - (uint32_t)*count, found;
        /* This fails for a platform that has no device. */
        if (api.clGetDeviceIDs(platforms[at], NBP_CL_ALL_DEVICES, room, devices + *count, &found) ==
            NBP_CL_SUCCESS) {
            *count += found < room ? found : room;
        }
    }
    return true;
}

static bool open_device(size_t index, nbp_workload_device *device, nbp_error *error) {
    void *id = devices[index];
    char version[1024] = "";
    *device = (nbp_workload_device){.tasks = tasks};
    if (!CALL(clGetDeviceInfo, id, NBP_CL_DEVICE_NAME, sizeof device->name, device->name, NULL) ||
        !CALL(clGetDeviceInfo, id, NBP_CL_DEVICE_VERSION, sizeof version, version, NULL)) {
        return false;
    }
    bool can_fill = strcmp(version, "OpenCL 1.2") >= 0;
    device->task_count = can_fill ? NBP_COUNT(tasks) : FILL;
    const char *source = spin_source;
    return CREATE(context, clCreateContext, NULL, 1, &id, NULL, NULL) &&
           CREATE(queue, clCreateCommandQueue, made.context, id, NBP_CL_QUEUE_PROFILING_ENABLE) &&
           CREATE(buffer, clCreateBuffer, made.context, 0, BUFFER_BYTES, NULL) &&
           CREATE(program, clCreateProgramWithSource, made.context, 1, &source, NULL) &&
           CALL(clBuildProgram, made.program, 1, &id, "", NULL, NULL) &&
           CREATE(kernel, clCreateKernel, made.program, "spin") &&
           CALL(clSetKernelArg, made.kernel, 0, sizeof made.buffer, &made.buffer);
}

static void release(int32_t (*function)(void *), void **object) {
    if (*object) {
        function(*object);
        *object = NULL;
    }
}

static bool launch(size_t task, nbp_error *error) {
    release(api.clReleaseEvent, &made.event);
    switch (task) {
    case KERNEL:
        return CALL(clEnqueueNDRangeKernel, made.queue, made.kernel, 1, NULL, &(size_t){1}, NULL, 0,
                    NULL, &made.event);
    case COPY:
        return CALL(clEnqueueCopyBuffer, made.queue, made.buffer, made.buffer, 0, HALF_BYTES,
                    HALF_BYTES, 0, NULL, &made.event);
    default:
        return CALL(clEnqueueFillBuffer, made.queue, made.buffer, &(uint32_t){1}, sizeof(uint32_t),
                    0, BUFFER_BYTES, 0, NULL, &made.event);
    }
}

static bool read_time(uint32_t what, uint64_t *time_ns, nbp_error *error) {
    return CALL(clGetEventProfilingInfo, made.event, what, sizeof *time_ns, time_ns, NULL);
}

static bool read_timers(nbp_workload_reading *reading, nbp_error *error) {
    uint64_t start_ns = 0, end_ns = 0;
    bool is_read = CALL(clWaitForEvents, 1, &made.event) &&
                   read_time(NBP_CL_PROFILING_COMMAND_START, &start_ns, error) &&
                   read_time(NBP_CL_PROFILING_COMMAND_END, &end_ns, error);
    *reading = (nbp_workload_reading){.elapsed_ns = (int64_t)(end_ns - start_ns)};
    return is_read;
}

static void close_device(void) {
    release(api.clReleaseEvent, &made.event);
    release(api.clReleaseKernel, &made.kernel);
    release(api.clReleaseProgram, &made.program);
    release(api.clReleaseMemObject, &made.buffer);
    release(api.clReleaseCommandQueue, &made.queue);
    release(api.clReleaseContext, &made.context);
}

const nbp_workload nbp_opencl_workload = {"opencl", count_devices, open_device, NULL,
                                          launch,   read_timers,   close_device};
