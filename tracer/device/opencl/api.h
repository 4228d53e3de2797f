/* The part of OpenCL that we use, so that building needs no OpenCL headers.
 *
 * Follows Khronos's cl.h and cl_icd.h; tests/unit/device/test_opencl_api.c checks it against them.
 * Any thread, no GIL. */
#ifndef NBP_TRACER_DEVICE_OPENCL_API_H
#define NBP_TRACER_DEVICE_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

#define NBP_CL_CONSTANTS(X)                                                                        \
    X(SUCCESS, 0)                                                                                  \
    X(COMPLETE, 0)                                                                                 \
    X(RUNNING, 1)                                                                                  \
    X(SUBMITTED, 2)                                                                                \
    X(QUEUED, 3)                                                                                   \
    X(QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1)                                                      \
    X(QUEUE_PROFILING_ENABLE, 2)                                                                   \
    X(PLATFORM_VERSION, 0x0901)                                                                    \
    X(PLATFORM_NAME, 0x0902)                                                                       \
    X(DEVICE_NAME, 0x102B)                                                                         \
    X(DEVICE_VERSION, 0x102F)                                                                      \
    X(DEVICE_PLATFORM, 0x1031)                                                                     \
    X(QUEUE_CONTEXT, 0x1090)                                                                       \
    X(QUEUE_DEVICE, 0x1091)                                                                        \
    X(QUEUE_PROPERTIES, 0x1093)                                                                    \
    X(KERNEL_FUNCTION_NAME, 0x1190)                                                                \
    X(EVENT_COMMAND_TYPE, 0x11D1)                                                                  \
    X(EVENT_REFERENCE_COUNT, 0x11D2)                                                               \
    X(EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)                                                      \
    X(COMMAND_USER, 0x1204)                                                                        \
    X(COMMAND_BARRIER, 0x1205)                                                                     \
    X(COMMAND_MIGRATE_MEM_OBJECTS, 0x1206)                                                         \
    X(MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 2)                                                     \
    X(PROFILING_COMMAND_QUEUED, 0x1280)                                                            \
    X(PROFILING_COMMAND_START, 0x1282)                                                             \
    X(PROFILING_COMMAND_END, 0x1283)

#define NBP_CL_CONSTANT(name, value) NBP_CL_##name = (value),
enum {
    NBP_CL_CONSTANTS(NBP_CL_CONSTANT)
};

#define NBP_CL_ALL_DEVICES UINT64_C(0xFFFFFFFF)

/* In slot 0 of a table, it says that each object's second pointer is its loader's own table. */
#define NBP_CL_ICD2_TAG UINT64_C(0x4F50454E434C3331)

typedef int32_t nbp_cl_platforms(uint32_t room, void **platforms, uint32_t *count);
typedef int32_t nbp_cl_info(void *object, uint32_t what, size_t room, void *value, size_t *size);
typedef int32_t nbp_cl_action(void *object);
typedef int32_t nbp_cl_devices(void *platform, uint64_t type, uint32_t room, void **, uint32_t *);
typedef void *nbp_cl_new_queue(void *context, void *device, uint64_t properties, int32_t *status);
typedef void *nbp_cl_new_buffer(void *context, uint64_t flags, size_t size, void *,
                                int32_t *status);
typedef int32_t nbp_cl_migrate(void *queue, uint32_t buffer_count, void *const *buffers,
                               uint64_t flags, uint32_t count, void *const *awaited, void **event);
typedef int32_t nbp_cl_on_destroy(void *buffer, void (*callback)(void *, void *), void *context);
typedef int32_t nbp_cl_wait(uint32_t count, void *const *events);
typedef int32_t nbp_cl_fence(void *queue, uint32_t count, void *const *awaited, void **event);

/* The functions that we call: name, slot in a dispatch table, and type. */
#define NBP_CL_FUNCTIONS(X)                                                                        \
    X(clGetPlatformInfo, 1, nbp_cl_info)                                                           \
    X(clGetDeviceIDs, 2, nbp_cl_devices)                                                           \
    X(clGetDeviceInfo, 3, nbp_cl_info)                                                             \
    X(clCreateCommandQueue, 9, nbp_cl_new_queue)                                                   \
    X(clRetainCommandQueue, 10, nbp_cl_action)                                                     \
    X(clReleaseCommandQueue, 11, nbp_cl_action)                                                    \
    X(clGetCommandQueueInfo, 12, nbp_cl_info)                                                      \
    X(clCreateBuffer, 14, nbp_cl_new_buffer)                                                       \
    X(clRetainMemObject, 17, nbp_cl_action)                                                        \
    X(clReleaseMemObject, 18, nbp_cl_action)                                                       \
    X(clGetKernelInfo, 39, nbp_cl_info)                                                            \
    X(clWaitForEvents, 41, nbp_cl_wait)                                                            \
    X(clGetEventInfo, 42, nbp_cl_info)                                                             \
    X(clRetainEvent, 43, nbp_cl_action)                                                            \
    X(clReleaseEvent, 44, nbp_cl_action)                                                           \
    X(clGetEventProfilingInfo, 45, nbp_cl_info)                                                    \
    X(clFlush, 46, nbp_cl_action)                                                                  \
    X(clSetMemObjectDestructorCallback, 83, nbp_cl_on_destroy)                                     \
    X(clEnqueueMigrateMemObjects, 104, nbp_cl_migrate)                                             \
    X(clEnqueueBarrierWithWaitList, 106, nbp_cl_fence)

/* A vendor's own functions. Those newer than its OpenCL version are NULL. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration cannot stand in parentheses. */
#define NBP_CL_MEMBER(name, slot, type) type *name;
typedef struct {
    NBP_CL_FUNCTIONS(NBP_CL_MEMBER)
} nbp_cl;

/* How many slots a vendor's table has, by its OpenCL version. */
enum {
    NBP_CL_SLOTS_1_0 = 75,
    NBP_CL_SLOTS_1_1 = 93,
    NBP_CL_SLOTS_1_2 = 123,
    NBP_CL_SLOTS_2_0 = 137,
};

#endif
