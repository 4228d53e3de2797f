#include "tracer/device/cuda/search.h"

#include "base/array.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Tries each of `subfolders` below the first `length` bytes of `folder`. */
static void *open_below(const char *folder, size_t length, const char *const *subfolders,
                        int major) {
    void *library = NULL;
    for (; length && *subfolders && !library; subfolders++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s/libcupti.so.%d", (int)length, folder, *subfolders,
                 major);
        library = dlopen(path, RTLD_LAZY);
    }
    return library;
}

static void *open_beside(const char *file, const char *const *subfolders, int major) {
    const char *slash = strrchr(file, '/');
    return open_below(file, slash ? (size_t)(slash - file) : 0, subfolders, major);
}

/* Wheels come before the system, and in the order of sys.path, where `pip --target` puts them too.
 * torch and JAX later open that same file by its path, so any other would be a second copy. */
void *nbp_cupti_search(int major, const char *runtime_path, const nbp_text *python_folders) {
    static const char *const in_wheel_by_runtime[] = {".", "../../cuda_cupti/lib", NULL};
    static const char *const in_wheel[] = {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib", NULL};
    static const char *const by_runtime[] = {"../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64",
                                             NULL};
    static const char *const in_toolkit[] = {"extras/CUPTI/lib64", "lib64", "lib", NULL};
    void *library = open_beside(runtime_path, in_wheel_by_runtime, major);
    for (size_t at = 0, length; at < python_folders->size_bytes && !library; at += length + 1) {
        length = strlen(python_folders->bytes + at);
        library = open_below(python_folders->bytes + at, length, in_wheel, major);
    }
    library = library ? library : open_beside(runtime_path, by_runtime, major);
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
