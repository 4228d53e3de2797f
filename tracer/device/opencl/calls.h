/* The OpenCL calls that we intercept. tests/unit/device/test_opencl_api.c checks them against
 * Khronos's headers.
 *
 * The table is constant. Its handlers run on whichever thread calls OpenCL, and need no GIL. */
#ifndef NBP_TRACER_DEVICE_OPENCL_CALLS_H
#define NBP_TRACER_DEVICE_OPENCL_CALLS_H

/* A signature has a letter for the result, then one for each parameter:
 *   i  a 32-bit integer          p  a pointer or size        l  a 64-bit set of flags
 *   b  whether the call blocks   k  the kernel
 *   n  the length of the wait list, which comes next, followed by the place for the event
 *
 * Work on a queue, which is the first parameter: X(function, slot, signature, command type and its
 * value, kind, the name in reports). */
#define NBP_CL_WORK(X)                                                                             \
    X(clEnqueueNDRangeKernel, 59, "ipkipppnpp", NDRANGE_KERNEL, 0x11F0, KERNEL, "kernel")          \
    X(clEnqueueTask, 60, "ipknpp", TASK, 0x11F1, KERNEL, "kernel")                                 \
    X(clEnqueueNativeKernel, 61, "ippppippnpp", NATIVE_KERNEL, 0x11F2, KERNEL, "native kernel")    \
    X(clEnqueueReadBuffer, 48, "ippbpppnpp", READ_BUFFER, 0x11F3, COPY, "read buffer")             \
    X(clEnqueueWriteBuffer, 49, "ippbpppnpp", WRITE_BUFFER, 0x11F4, COPY, "write buffer")          \
    X(clEnqueueCopyBuffer, 50, "ippppppnpp", COPY_BUFFER, 0x11F5, COPY, "copy buffer")             \
    X(clEnqueueReadImage, 51, "ippbpppppnpp", READ_IMAGE, 0x11F6, COPY, "read image")              \
    X(clEnqueueWriteImage, 52, "ippbpppppnpp", WRITE_IMAGE, 0x11F7, COPY, "write image")           \
    X(clEnqueueCopyImage, 53, "ippppppnpp", COPY_IMAGE, 0x11F8, COPY, "copy image")                \
    X(clEnqueueCopyImageToBuffer, 54, "ippppppnpp", COPY_IMAGE_TO_BUFFER, 0x11F9, COPY,            \
      "copy image to buffer")                                                                      \
    X(clEnqueueCopyBufferToImage, 55, "ippppppnpp", COPY_BUFFER_TO_IMAGE, 0x11FA, COPY,            \
      "copy buffer to image")                                                                      \
    X(clEnqueueMapBuffer, 56, "pppblppnppp", MAP_BUFFER, 0x11FB, COPY, "map buffer")               \
    X(clEnqueueMapImage, 57, "pppblppppnppp", MAP_IMAGE, 0x11FC, COPY, "map image")                \
    X(clEnqueueUnmapMemObject, 58, "ipppnpp", UNMAP_MEM_OBJECT, 0x11FD, COPY, "unmap")             \
    X(clEnqueueReadBufferRect, 86, "ippbppppppppnpp", READ_BUFFER_RECT, 0x1201, COPY,              \
      "read buffer rect")                                                                          \
    X(clEnqueueWriteBufferRect, 87, "ippbppppppppnpp", WRITE_BUFFER_RECT, 0x1202, COPY,            \
      "write buffer rect")                                                                         \
    X(clEnqueueCopyBufferRect, 88, "ippppppppppnpp", COPY_BUFFER_RECT, 0x1203, COPY,               \
      "copy buffer rect")                                                                          \
    X(clEnqueueFillBuffer, 102, "ippppppnpp", FILL_BUFFER, 0x1207, FILL, "fill buffer")            \
    X(clEnqueueFillImage, 103, "ipppppnpp", FILL_IMAGE, 0x1208, FILL, "fill image")                \
    X(clEnqueueMigrateMemObjects, 104, "ipiplnpp", MIGRATE_MEM_OBJECTS, 0x1206, COPY, "migrate")   \
    X(clEnqueueSVMMemcpy, 129, "ipbpppnpp", SVM_MEMCPY, 0x120A, COPY, "copy SVM")                  \
    X(clEnqueueSVMMemFill, 130, "ipppppnpp", SVM_MEMFILL, 0x120B, FILL, "fill SVM")                \
    X(clEnqueueSVMMap, 131, "ipblppnpp", SVM_MAP, 0x120C, COPY, "map SVM")                         \
    X(clEnqueueSVMUnmap, 132, "ippnpp", SVM_UNMAP, 0x120D, COPY, "unmap SVM")

/* The rest: X(function, slot, signature, handler). */
#define NBP_CL_OTHER_CALLS(X)                                                                      \
    X(clFinish, 47, "ip", on_wait)                                                                 \
    X(clWaitForEvents, 41, "iip", on_wait)                                                         \
    X(clEnqueueMarkerWithWaitList, 105, "ipnpp", on_fence)                                         \
    X(clEnqueueBarrierWithWaitList, 106, "ipnpp", on_fence)                                        \
    X(clGetEventInfo, 42, "ipippp", on_event_info)                                                 \
    X(clSetUserEventStatus, 85, "ipi", on_user_event_status)                                       \
    X(clCreateBuffer, 14, "pplppp", on_new_buffer)                                                 \
    X(clReleaseCommandQueue, 11, "ip", on_release_queue)

#endif
