/* Doubles of the two libraries of torch's caching allocator: libc10, which defines the function
 * that it reports to, and with -DCACHE, libc10_cuda, which calls that. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int8_t type, index;
} device;

void report(void *block, int64_t size_bytes, size_t allocated_bytes, size_t reserved_bytes,
            device on) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");

#ifdef CACHE
/* A negative size takes the block back. Type 0 is the CPU, and 1 is CUDA. */
void hand_out(int address, int size_bytes, int type) {
    report((void *)(intptr_t)address, size_bytes, 0, 0, (device){(int8_t)type, 0});
}
#else
int report_count;

void report(void *block, int64_t size_bytes, size_t allocated_bytes, size_t reserved_bytes,
            device on) {
    (void)block, (void)size_bytes, (void)allocated_bytes, (void)reserved_bytes, (void)on;
    report_count++;
}
#endif
