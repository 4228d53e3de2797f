#include "tracer/layers/torch/api.h"

#include "base/array.h"

#include <dlfcn.h>
#include <string.h>

#if defined(__x86_64__) || defined(__aarch64__)
static const bool knows_processor = true;
#else
static const bool knows_processor = false;
#endif

static const struct {
    const char *symbol;
    size_t offset;
} members[] = {
    {"_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE",
     offsetof(nbp_torch_api, add_callback)},
    {"_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE",
     offsetof(nbp_torch_api, add_thread_callback)},
    {"_ZN2at14removeCallbackEm", offsetof(nbp_torch_api, remove_callback)},
    {"_ZNK2at14RecordFunction4nameEv", offsetof(nbp_torch_api, name_of)},
    {"_ZNK2at14RecordFunction7isAsyncEv", offsetof(nbp_torch_api, is_async)},
    {"_ZN2at14RecordFunction15currentThreadIdEv", offsetof(nbp_torch_api, thread_number)},
    {"_ZN2at15sequence_number4peekEv", offsetof(nbp_torch_api, next_node_number)},
    {"_ZN3c1019UndefinedTensorImpl10_singletonE", offsetof(nbp_torch_api, undefined_tensor)},
};

bool nbp_torch_api_find(nbp_torch_api *api, nbp_error *error) {
    if (!knows_processor) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "that needs an x86-64 or ARM64 processor");
    }
    /* Never closed: the addresses are kept for the life of the process. */
    void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!library) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "libtorch_cpu.so is not loaded");
    }
    for (size_t at = 0; at < NBP_COUNT(members); at++) {
        void *address = dlsym(library, members[at].symbol);
        if (!address) {
            return nbp_fail(error, NBP_ERROR_SYSTEM, "libtorch has no %s", members[at].symbol);
        }
        memcpy((char *)api + members[at].offset, &address, sizeof address);
    }
    return true;
}
