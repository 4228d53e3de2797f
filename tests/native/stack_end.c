/* Computes at the very end of its stack, as a thread does that has never been so deep before. */
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#define APART __attribute__((noinline))

enum {
    PAGE_BYTES = 4096,
    SPARE_BYTES = 80, /* fewer than the red zone has */
};

APART static void at_the_end(void) {
    for (long turn = 0; turn < 500000000; turn++) {
        __asm__ volatile("");
    }
}

APART static char descend_to(uintptr_t end) {
    volatile char *room = alloca((uintptr_t)__builtin_frame_address(0) - end - SPARE_BYTES);
    room[0] = 0;
    at_the_end();
    return room[0];
}

/* With a stack of its own, as faulthandler gives it, a signal does not make this one grow. */
int run(void) {
    static char signal_stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, 0);
    uintptr_t end = ((uintptr_t)__builtin_frame_address(0) / PAGE_BYTES - 4) * PAGE_BYTES;
    char *beyond = (char *)end - PAGE_BYTES;
    int status = mprotect(beyond, PAGE_BYTES, PROT_NONE);
    descend_to(end);
    return status | mprotect(beyond, PAGE_BYTES, PROT_READ | PROT_WRITE);
}
