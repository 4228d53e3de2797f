#include "tracer/device/cuda/loader.h"

#include "tracer/device/cuda/driver.h"
#include "tracer/device/cuda/releases.h"
#include "tracer/device/cuda/search.h"
#include "tracer/device/cuda/trial.h"
#include "tracer/hooks/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_DRIVER_WITH_V2 = 13030
};

static struct {
    nbp_library_cursor cursor;
    void *driver, *cupti;
    char runtime_path[PATH_MAX];
} seen;

static nbp_cuda_driver driver_functions;
static nbp_cupti cupti_functions;
static void *opened_cupti;
static char *(*demangler)(const char *name, char *buffer, size_t *size, int *status);

static void inspect(const nbp_library *library, void *context) {
    (void)context;
    if (!seen.driver && nbp_library_is_named(library, "libcuda.so")) {
        seen.driver = nbp_library_keep(library);
    } else if (!seen.cupti && nbp_library_is_named(library, "libcupti")) {
        seen.cupti = nbp_library_keep(library);
    } else if (nbp_library_is_named(library, "libcudart")) {
        snprintf(seen.runtime_path, sizeof seen.runtime_path, "%s", library->path);
    }
}

#define LOOK_UP(name, parameters)                                                                  \
    if (!(functions.name = dlsym(library, #name))) {                                               \
        missing = #name;                                                                           \
    }

/* Both return the name of a function that is missing, or NULL. */
static const char *read_driver(void *library) {
    nbp_cuda_driver functions;
    const char *missing = NULL;
    NBP_CUDA_FUNCTIONS(LOOK_UP)
    if (!missing) {
        driver_functions = functions;
    }
    return missing;
}

static const char *read_cupti(void *library, nbp_cupti *result) {
    nbp_cupti functions = {0};
    const char *missing = NULL;
    NBP_CUPTI_V2_FUNCTIONS(LOOK_UP)
    functions.has_v2 = !missing;
    NBP_CUPTI_NEWER_FUNCTIONS(LOOK_UP)
    missing = NULL;
    NBP_CUPTI_FUNCTIONS(LOOK_UP)
    *result = functions;
    return missing;
}

const nbp_cuda_driver *nbp_cuda_loaded_driver(void) {
    nbp_libraries_visit(&seen.cursor, inspect, NULL);
    return driver_functions.cuInit || (seen.driver && !read_driver(seen.driver)) ? &driver_functions
                                                                                 : NULL;
}

const nbp_cuda_driver *nbp_cuda_load_driver(nbp_error *error) {
    if (nbp_cuda_loaded_driver()) {
        return &driver_functions;
    }
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    const char *missing = library ? read_driver(library) : NULL;
    if (!library) {
        nbp_error_set(error, NBP_ERROR_SYSTEM, "there is no NVIDIA driver (%s)", dlerror());
    } else if (missing) {
        nbp_error_set(error, NBP_ERROR_SYSTEM, "the NVIDIA driver has no %s", missing);
    }
    return library && !missing ? &driver_functions : NULL;
}

static void *find_cupti(const nbp_cuda_driver *driver, const nbp_cuda_python *python,
                        nbp_error *error) {
    bool wants_12 = nbp_cuda_driver_version(driver) < 13000 || strstr(seen.runtime_path, ".so.12");
    void *library = wants_12 ? NULL : nbp_cupti_search(13, seen.runtime_path, &python->folders);
    if (!library && !strstr(seen.runtime_path, ".so.13")) {
        library = nbp_cupti_search(12, seen.runtime_path, &python->folders);
    }
    if (!library) {
        nbp_error_set(error, NBP_ERROR_SYSTEM,
                      "libcupti was not found (pip install nvidia-cuda-cupti%s, or name it with "
                      "--set cupti_path=FILE)",
                      wants_12 ? "-cu12" : "");
    }
    return library;
}

static const char *file_of(void *function) {
    Dl_info info;
    return dladdr(function, &info) ? info.dli_fname : "libcupti";
}

/* Returns the libcupti that the process has, or else the one at `path`, if there is a path. */
static bool open_named(const char *path, void **library, nbp_error *error) {
    nbp_libraries_visit(&seen.cursor, inspect, NULL);
    void *loaded = opened_cupti ? opened_cupti : seen.cupti;
    *library = path ? dlopen(path, RTLD_LAZY | (loaded ? RTLD_NOLOAD : 0)) : loaded;
    const char *why = dlerror();
    if (!path || (*library && (!opened_cupti || *library == opened_cupti))) {
        return true;
    }
    if (loaded && (*library || !why)) {
        return nbp_fail(error, NBP_ERROR_SYSTEM,
                        "this process already has %s, and cannot have a second libcupti",
                        file_of(dlsym(loaded, "cuptiSubscribe")));
    }
    return nbp_fail(error, NBP_ERROR_SYSTEM, "cupti_path cannot be opened (%s)", why);
}

bool nbp_cupti_check_path(const char *path, nbp_error *error) {
    void *library;
    return open_named(path, &library, error);
}

/* Whether it is safe to call the library at all. Its exports tell which release it is. */
static bool may_call(const nbp_cupti *cupti, const nbp_cuda_driver *driver,
                     const nbp_cuda_python *python, nbp_error *error) {
    int major = cupti->cuptiSubscribe_v2 ? 13 : 12, served = nbp_cuda_driver_version(driver);
    if (served < major * 1000) {
        return nbp_fail(error, NBP_ERROR_SYSTEM,
                        "the NVIDIA driver is too old: it serves CUDA %d.%d, and %s needs CUDA %d",
                        served / 1000, served % 1000 / 10, file_of(cupti->cuptiSubscribe), major);
    }
    bool is_13_2 = cupti->cuptiActivityEnable_v2 && !cupti->cuptiGetTimestamp_v2;
    return !is_13_2 ||
           nbp_cupti_try_in_child(nbp_text_string(&python->program), file_of(driver->cuInit),
                                  file_of(cupti->cuptiSubscribe), error);
}

static bool adopt(void *library, const nbp_cuda_driver *driver, const nbp_cuda_python *python,
                  nbp_error *error) {
    nbp_cupti functions;
    const char *missing = read_cupti(library, &functions);
    if (missing) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "this libcupti has no %s", missing);
    }
    if (!may_call(&functions, driver, python, error)) {
        return false;
    }
    if (functions.cuptiGetVersion(&functions.version) != NBP_CUPTI_SUCCESS) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "%s does not start with this NVIDIA driver",
                        file_of(functions.cuptiSubscribe));
    }
    if (functions.version < NBP_CUPTI_12_0 || functions.version >= NBP_CUPTI_14_0) {
        return nbp_fail(error, NBP_ERROR_SYSTEM,
                        "libcupti has version %u, and only those of CUDA 12 and 13 are known",
                        functions.version);
    }
    functions.has_v2 &= nbp_cuda_driver_version(driver) >= FIRST_DRIVER_WITH_V2;
    cupti_functions = functions;
    opened_cupti = library;
    void *cxx = dlopen("libstdc++.so.6", RTLD_LAZY);
    demangler = cxx ? dlsym(cxx, "__cxa_demangle") : NULL;
    return true;
}

const nbp_cupti *nbp_cupti_load(const char *path, const nbp_cuda_driver *driver,
                                const nbp_cuda_python *python, nbp_error *error) {
    void *library;
    bool is_ready = open_named(path, &library, error) &&
                    (library || (library = find_cupti(driver, python, error))) &&
                    (opened_cupti || adopt(library, driver, python, error));
    dlerror(); /* Our misses must not look like the program's. */
    return is_ready ? &cupti_functions : NULL;
}

const char *nbp_cupti_path(void) {
    return file_of(cupti_functions.cuptiSubscribe);
}

char *nbp_cuda_demangle(const char *name) {
    /* Without the prefix, a C kernel named `f` would come back as `float`. */
    return demangler && strncmp(name, "_Z", 2) == 0 ? demangler(name, NULL, NULL, NULL) : NULL;
}
