#include "tracer/linux/descriptors.h"

#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436 /* on every architecture */
#endif

void nbp_descriptors_leave(void) {
#ifndef __SANITIZE_THREAD__           /* which takes equal numbers for one descriptor */
    const unsigned unshare = 1U << 1; /* CLOSE_RANGE_UNSHARE, which older headers lack */
    syscall(SYS_close_range, 0U, ~0U, unshare);
#endif
}
