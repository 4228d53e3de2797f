#include "tracer/endings/python/exits.h"

#include "tracer/endings/python/rescue.h"
#include "tracer/endings/python/signals.h"
#include "tracer/hooks/imports.h"

/* subprocess makes these calls in a child, and faulthandler's watchdog without the GIL. */
static void rescue(const char *cause) {
    if (nbp_rescue_is_set() && nbp_holds_gil()) {
        nbp_rescue_run(cause);
        nbp_signals_act();
    }
}

static void on_exit_now(int status) {
    rescue("os._exit()");
    _exit(status);
}

/* os.execvp tries each folder of the PATH in turn, and a try that fails ends nothing. */
static void before_exec(const char *path) {
    struct stat about;
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, X_OK) == 0) {
        rescue("os.exec*()");
    }
}

static int on_execv(const char *path, char *const arguments[]) {
    before_exec(path);
    return execv(path, arguments);
}

static int on_execve(const char *path, char *const arguments[], char *const environment[]) {
    before_exec(path);
    return execve(path, arguments, environment);
}

static int on_fexecve(int file, char *const arguments[], char *const environment[]) {
    rescue("os.exec*()");
    return fexecve(file, arguments, environment);
}

static const char *const names[] = {"_exit", "execv", "execve", "fexecve", "sigaction", NULL};

static void *choose(size_t index, void *Py_UNUSED(target)) {
    static void *const hooks[] = {(void *)on_exit_now, (void *)on_execv, (void *)on_execve,
                                  (void *)on_fexecve, (void *)nbp_signals_sigaction};
    return hooks[index];
}

void nbp_exits_redirect(bool is_on) {
    static nbp_redirects redirects = {.names = names, .choose = choose};
    redirects.only_in = Py_GetCopyright(); /* a constant of the interpreter's own */
    nbp_redirects_set(&redirects, is_on);
}
