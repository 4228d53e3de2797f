#include "tracer/device/cuda/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* It answers through its output, since the program may reap its children, or ignore them. */
static const char script[] = "import ctypes, os, resource, signal, sys\n"
                             "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
                             "signal.pthread_sigmask(signal.SIG_SETMASK, [])\n"
                             "signal.alarm(30)\n"
                             "driver, cupti = map(ctypes.CDLL, sys.argv[1:])\n"
                             "os.write(1, b'?')\n"
                             "cupti.cuptiGetVersion(ctypes.byref(ctypes.c_uint32()))\n"
                             "os.write(1, b'!')\n"
                             "os._exit(0)";

/* Returns the last byte that the child wrote, or 0. */
static char run(const char *const *command) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return 0;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int failure = posix_spawn(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char last = 0;
    while (last != '!' && TEMP_FAILURE_RETRY(read(ends[0], &last, 1)) > 0) {
    }
    close(ends[0]);
    if (!failure) {
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
    return last;
}

bool nbp_cupti_try_in_child(const char *python, const char *driver_path, const char *cupti_path,
                            nbp_error *error) {
    /* A library that crashed is not tried before each profile again. It stays loaded, so the
     * address of its path identifies it. */
    static const char *crashed_path;
    const char *const command[] = {python, "-S", "-P", "-c", script, driver_path, cupti_path, NULL};
    int answer = cupti_path == crashed_path ? '?' : run(command);
    if (answer == '?') {
        crashed_path = cupti_path;
        return nbp_fail(error, NBP_ERROR_SYSTEM,
                        "%s is CUPTI 13.2, and would crash with this NVIDIA driver", cupti_path);
    }
    return answer == '!' ||
           nbp_fail(error, NBP_ERROR_SYSTEM,
                    "%s is CUPTI 13.2, which can crash, and '%s' could not try it first",
                    cupti_path, python);
}
