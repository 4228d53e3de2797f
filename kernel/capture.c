#include "kernel/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/utf8.h"

bool nbp_capture_start(nbp_capture *capture, int descriptor, nbp_error *error) {
    int ends[2];
    int original = fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
    if (original < 0 || pipe2(ends, O_CLOEXEC) != 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0 ||
        dup2(ends[1], descriptor) < 0) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "cannot capture descriptor %d: %s", descriptor,
                        strerror(errno));
    }
    *capture = (nbp_capture){descriptor, original, .read_end = ends[0], .write_end = ends[1]};
    return true;
}

void nbp_capture_stop(nbp_capture *capture) {
    dup2(capture->original, capture->descriptor);
}

size_t nbp_capture_read(nbp_capture *capture, char bytes[NBP_CAPTURE_BYTES]) {
    size_t size_bytes = capture->cut_bytes;
    memcpy(bytes, capture->cut, size_bytes);
    ssize_t count = read(capture->read_end, bytes + size_bytes, NBP_CAPTURE_BYTES - size_bytes);
    size_bytes += count > 0 ? (size_t)count : 0;
    size_t whole_bytes = nbp_utf8_whole_bytes(bytes, size_bytes);
    capture->cut_bytes = size_bytes - whole_bytes;
    memcpy(capture->cut, bytes + whole_bytes, capture->cut_bytes);
    return whole_bytes;
}

size_t nbp_capture_waiting_bytes(const nbp_capture *capture) {
    int count = 0;
    return ioctl(capture->read_end, FIONREAD, &count) == 0 ? (size_t)count : 0;
}
