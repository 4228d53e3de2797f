#include "tracer/native/captures.h"

#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    SLOTS = 128,
    PAGE_BYTES = 4096,
    RED_ZONE_BYTES = 128, /* below the stack pointer, where a leaf function may keep registers */
};

typedef enum {
    FREE,
    FILLING,
    FULL,
} slot_state;

typedef struct {
    struct iovec pages[NBP_MOST_STACK_BYTES / PAGE_BYTES + 1];
    nbp_capture capture;
} slot;

/* Mapped as a whole. Only the pages that a capture has used take memory. */
struct nbp_captures {
    nbp_python_copier *copy_python;
    const void *context;
    int signal;
    bool may_borrow;
    struct sigaction lent; /* what `signal` gets back at the end */
    _Atomic slot_state states[SLOTS];
    nbp_timed_thread threads[NBP_MOST_TIMED_THREADS];
    slot slots[SLOTS];
};

static _Atomic(nbp_captures *) active;
static atomic_int running_handlers;

#ifdef __x86_64__
static const bool knows_this_processor = true;

static void copy_registers(uintptr_t registers[NBP_REGISTER_COUNT], const ucontext_t *context) {
    static const int in_dwarf_order[NBP_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t at = 0; at < NBP_REGISTER_COUNT; at++) {
        registers[at] = (uintptr_t)context->uc_mcontext.gregs[in_dwarf_order[at]];
    }
}
#else
static const bool knows_this_processor = false;

static void copy_registers(uintptr_t registers[NBP_REGISTER_COUNT], const ucontext_t *context) {
    (void)registers;
    (void)context;
}
#endif

/* Page by page, because the copy stops at the first part that cannot be read. */
static bool copy_stack_from(slot *into, uintptr_t start) {
    nbp_stack_copy *stack = &into->capture.stack;
    stack->start = start;
    /* glibc puts a thread's own record just above its stack. */
    uintptr_t top = stack->boundary ? stack->boundary : (uintptr_t)__builtin_thread_pointer();
    uintptr_t end =
        top - stack->start < NBP_MOST_STACK_BYTES ? top : stack->start + NBP_MOST_STACK_BYTES;
    size_t count = 0;
    for (uintptr_t from = stack->start, to; from < end; from = to) {
        to = (from / PAGE_BYTES + 1) * PAGE_BYTES;
        to = to < end && to > from ? to : end;
        into->pages[count++] = (struct iovec){(void *)from, to - from};
    }
    struct iovec here = {stack->bytes, sizeof stack->bytes};
    ssize_t copied =
        process_vm_readv(into->capture.peek.process_id, &here, 1, into->pages, count, 0);
    stack->size_bytes = copied > 0 ? (size_t)copied : 0;
    return copied > 0;
}

/* The red zone may reach into a page to which the stack has not grown yet. */
static void copy_stack(slot *into) {
    uintptr_t pointer = into->capture.stack.registers[NBP_REGISTER_SP];
    if (!copy_stack_from(into, pointer - RED_ZONE_BYTES)) {
        copy_stack_from(into, pointer / PAGE_BYTES * PAGE_BYTES);
    }
}

static void fill(nbp_captures *self, slot *into, nbp_timed_thread *thread,
                 const ucontext_t *context) {
    int64_t cpu_ns = nbp_thread_cpu_ns();
    into->capture.cpu_ns = cpu_ns - atomic_exchange(&thread->sampled_cpu_ns, cpu_ns);
    copy_registers(into->capture.stack.registers, context);
    nbp_peek_reset(&into->capture.peek);
    self->copy_python(self->context, thread, &into->capture);
    copy_stack(into);
}

static void capture(nbp_captures *self, unsigned index, const ucontext_t *context) {
    if (index >= NBP_MOST_TIMED_THREADS || self->threads[index].id != nbp_cpu_thread_id()) {
        return;
    }
    for (size_t at = 0; at < SLOTS; at++) {
        slot_state expected = FREE;
        if (atomic_compare_exchange_strong(&self->states[at], &expected, FILLING)) {
            fill(self, &self->slots[at], &self->threads[index], context);
            self->states[at] = FULL;
            return;
        }
    }
}

static void on_signal(int number, siginfo_t *about, void *context) {
    (void)number;
    int saved_errno = errno;
    running_handlers++;
    nbp_captures *self = active;
    if (self && about->si_code == SI_TIMER) {
        capture(self, (unsigned)about->si_value.sival_int, context);
    }
    running_handlers--;
    errno = saved_errno;
}

/* Since 5.10, Linux sends a processor timer's signal as the thread returns to its own code. Before,
 * it could arrive in a system call, which then failed with EINTR. */
static bool check_system(nbp_error *error) {
    struct utsname system = {0};
    uname(&system);
    char *rest;
    long major = strtol(system.release, &rest, 10), minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
    if (!knows_this_processor) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "nbprof can unwind stacks only on x86-64");
    }
    if (major < 5 || (major == 5 && minor < 10)) {
        return nbp_fail(error, NBP_ERROR_SYSTEM,
                        "this is Linux %ld.%ld, and before 5.10 the samples would interrupt system "
                        "calls",
                        major, minor);
    }
    return nbp_peek_is_allowed() ||
           nbp_fail(error, NBP_ERROR_SYSTEM, "this system forbids process_vm_readv");
}

nbp_captures *nbp_captures_new(nbp_python_copier *copy_python, const void *context,
                               nbp_error *error) {
    if (!check_system(error)) {
        return NULL;
    }
    nbp_captures *self = mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (self == MAP_FAILED) {
        nbp_fail_memory(error);
        return NULL;
    }
    madvise(self, sizeof *self, MADV_NOHUGEPAGE);
    self->copy_python = copy_python;
    self->context = context;
    active = self;
    return self;
}

static bool is_ours(const struct sigaction *action) {
    return action->sa_flags & SA_SIGINFO && action->sa_sigaction == on_signal;
}

bool nbp_captures_have_signal(const nbp_captures *self) {
    struct sigaction action;
    return self->signal && sigaction(self->signal, NULL, &action) == 0 && is_ours(&action);
}

/* No other handler may run on top of ours: one that jumped out would leave it running for ever. */
static bool install(int number, int flags, struct sigaction *before) {
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | flags};
    sigfillset(&ours.sa_mask);
    return sigaction(number, &ours, before) == 0;
}

static bool claim(int number) {
    struct sigaction before;
    return sigaction(number, NULL, &before) == 0 &&
           (before.sa_handler == SIG_DFL || is_ours(&before)) && install(number, SA_RESTART, NULL);
}

void nbp_captures_allow_borrowing(nbp_captures *self) {
    self->may_borrow = true;
}

/* Both are ignored by default, so a stray one does no harm if the program resets every handler.
 * SIGPROF or a real-time signal would then end the process. */
int nbp_captures_claim_signal(nbp_captures *self) {
    bool has_borrowed = self->may_borrow && install(SIGURG, 0, &self->lent);
    self->may_borrow = false;
    if (has_borrowed) {
        return self->signal = SIGURG;
    }
    self->lent = (struct sigaction){.sa_handler = SIG_DFL};
    return self->signal = claim(SIGURG) ? SIGURG : claim(SIGWINCH) ? SIGWINCH : 0;
}

void nbp_captures_destroy(nbp_captures **owner) {
    nbp_captures *self = *owner;
    if (!self) {
        return;
    }
    *owner = NULL;
    if (nbp_captures_have_signal(self)) {
        /* The default also discards one that is pending. */
        sigaction(self->signal, &self->lent, NULL);
    }
    nbp_captures *expected = self;
    atomic_compare_exchange_strong(&active, &expected, NULL);
    while (running_handlers) {
        usleep(50);
    }
    munmap(self, sizeof *self);
}

void nbp_captures_after_fork(void) {
    active = NULL;
    running_handlers = 0;
}

nbp_timed_thread *nbp_captures_threads(nbp_captures *self) {
    return self->threads;
}

void nbp_captures_drain(nbp_captures *self, void (*take)(void *context, nbp_capture *capture),
                        void *context) {
    bool is_full[SLOTS];
    for (size_t at = 0; at < SLOTS; at++) {
        is_full[at] = self->states[at] == FULL;
    }
    for (size_t at = 0; at < SLOTS; at++) {
        if (is_full[at]) {
            take(context, &self->slots[at].capture);
            self->states[at] = FREE;
        }
    }
}
