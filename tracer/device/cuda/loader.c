#include "tracer/device/cuda/loader.h"

#include "base/array.h"
#include "tracer/hooks/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    nbp_library_cursor cursor;
    void *driver, *cupti;
    char runtime_path[PATH_MAX];
    bool has_torch;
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
    seen.has_torch |= nbp_library_is_named(library, "libtorch_cpu");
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
    nbp_cupti functions;
    const char *missing;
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

/* Tries each of `places` below the first `length` bytes of `folder`. */
static void *open_below(const char *folder, size_t length, const char *const *places, int major) {
    void *library = NULL;
    for (; length && *places && !library; places++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s/libcupti.so.%d", (int)length, folder, *places, major);
        library = dlopen(path, RTLD_LAZY);
    }
    return library;
}

static void *open_beside(const char *file, const char *const *places, int major) {
    const char *slash = strrchr(file, '/');
    return open_below(file, slash ? (size_t)(slash - file) : 0, places, major);
}

/* Wheels come before the system: a library that is loaded later gets whichever libcupti is there
 * first, and expects its own. */
static void *search(int major) {
    static const char *const by_runtime[] = {".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64",
                                             "../../../extras/CUPTI/lib64", NULL};
    static const char *const by_package[] = {"../nvidia/cu13/lib", "../nvidia/cuda_cupti/lib",
                                             NULL};
    static const char *const in_toolkit[] = {"extras/CUPTI/lib64", "lib64", "lib", NULL};
    void *library = open_beside(seen.runtime_path, by_runtime, major);
    Dl_info own;
    if (!library && dladdr(&seen, &own)) {
        library = open_beside(own.dli_fname, by_package, major);
    }
    char name[32];
    snprintf(name, sizeof name, "libcupti.so.%d", major);
    library = library ? library : dlopen(name, RTLD_LAZY);
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
                              "/usr/local/cuda"};
    for (size_t at = 0; at < NBP_COUNT(toolkits) && !library; at++) {
        const char *toolkit = toolkits[at] ? toolkits[at] : "";
        library = open_below(toolkit, strlen(toolkit), in_toolkit, major);
    }
    return library;
}

static void *find_cupti(const nbp_cuda_driver *driver, nbp_error *error) {
    int driver_version = 0;
    driver->cuDriverGetVersion(&driver_version);
    bool wants_12 = driver_version < 13000 || strstr(seen.runtime_path, ".so.12");
    void *library = seen.cupti ? seen.cupti : wants_12 ? NULL : search(13);
    if (!library && !strstr(seen.runtime_path, ".so.13")) {
        library = search(12);
    }
    if (!library) {
        nbp_error_set(error, NBP_ERROR_SYSTEM,
                      "libcupti was not found (pip install nvidia-cuda-cupti%s, or name it with "
                      "--set cupti_path=FILE)",
                      wants_12 ? "-cu12" : "");
    }
    return library;
}

static bool adopt(void *library, nbp_error *error) {
    if (opened_cupti) {
        return library == opened_cupti ||
               nbp_fail(error, NBP_ERROR_SYSTEM,
                        "this process already uses %s, and cannot have a second libcupti",
                        nbp_cupti_path());
    }
    nbp_cupti functions;
    const char *missing = read_cupti(library, &functions);
    if (missing) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "this libcupti has no %s", missing);
    }
    uint32_t version = 0;
    if (functions.cuptiGetVersion(&version) != NBP_CUPTI_SUCCESS) {
        /* Later releases of CUDA 13 do nothing without a driver that suits them. */
        return nbp_fail(error, NBP_ERROR_SYSTEM,
                        "libcupti does not start: the NVIDIA driver may be missing or too old");
    }
    if (version < NBP_CUPTI_OLDEST_VERSION || version >= NBP_CUPTI_TOO_NEW_VERSION) {
        return nbp_fail(error, NBP_ERROR_SYSTEM,
                        "libcupti has version %u, and only those of CUDA 12 and 13 are known",
                        version);
    }
    cupti_functions = functions;
    opened_cupti = library;
    void *cxx = dlopen("libstdc++.so.6", RTLD_LAZY);
    demangler = cxx ? dlsym(cxx, "__cxa_demangle") : NULL;
    return true;
}

const nbp_cupti *nbp_cupti_load(const char *path, const nbp_cuda_driver *driver, nbp_error *error) {
    nbp_libraries_visit(&seen.cursor, inspect, NULL);
    void *library = path           ? dlopen(path, RTLD_LAZY)
                    : opened_cupti ? opened_cupti
                                   : find_cupti(driver, error);
    if (path && !library) {
        nbp_error_set(error, NBP_ERROR_SYSTEM, "cupti_path cannot be opened (%s)", dlerror());
    }
    bool adopted = library && adopt(library, error);
    dlerror(); /* Our misses must not look like the program's. */
    return adopted ? &cupti_functions : NULL;
}

const char *nbp_cupti_path(void) {
    Dl_info info;
    return dladdr((void *)cupti_functions.cuptiSubscribe, &info) ? info.dli_fname : "libcupti";
}

bool nbp_cuda_has_torch(void) {
    return seen.has_torch;
}

char *nbp_cuda_demangle(const char *name) {
    /* Without the prefix, a C kernel named `f` would come back as `float`. */
    return demangler && strncmp(name, "_Z", 2) == 0 ? demangler(name, NULL, NULL, NULL) : NULL;
}
