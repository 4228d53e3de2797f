#include "tracer/device/cuda/clients.h"

#include "base/array.h"
#include "tracer/hooks/imports.h"

#include <stdlib.h>

typedef struct {
    const char *file_prefix;
    const char *v1_user, *v2_user;
} known_client;

/* These use dlsym, so their imports do not show them. */
static const known_client known_clients[] = {
    {"xla_cuda_plugin", .v2_user = "JAX's profiler"},
    {"_mosaic_gpu_ext", .v2_user = "JAX's profiler"},
    {"libproton", .v1_user = "Proton"},
    {.file_prefix = "libtensorflow"},
    {.file_prefix = "cupti."}, /* NVIDIA's Python bindings */
};

static const known_client *find_known(const nbp_library *library) {
    for (size_t at = 0; at < NBP_COUNT(known_clients); at++) {
        if (nbp_library_is_named(library, known_clients[at].file_prefix)) {
            return &known_clients[at];
        }
    }
    return NULL;
}

bool nbp_cupti_is_looked_up_by(const nbp_library *library) {
    return find_known(library);
}

static void inspect(const nbp_library *library, void *context) {
    nbp_cupti_clients *clients = context;
    const known_client *known = find_known(library);
    if (known) {
        clients->has_others = true;
        clients->v1_user = clients->v1_user ? clients->v1_user : known->v1_user;
        clients->v2_user = clients->v2_user ? clients->v2_user : known->v2_user;
    } else if (nbp_library_imports(library, "cuptiSubscribe") ||
               nbp_library_imports(library, "cuptiActivityEnable")) {
        if (nbp_library_is_named(library, "libtorch_")) {
            clients->has_kineto = true;
            clients->v1_user = "torch.profiler";
        } else {
            clients->has_others = true;
        }
    }
}

nbp_cupti_clients nbp_cupti_find_clients(const nbp_cuda_python *python) {
    static nbp_library_cursor cursor;
    static nbp_cupti_clients loaded;
    nbp_libraries_visit(&cursor, inspect, &loaded);
    nbp_cupti_clients clients = loaded;
    if (python->has_torch_monitor) {
        clients.v2_user = "torch's CUPTI monitor";
    }
    /* The driver loads Nsight through this variable. */
    clients.has_others |= python->has_torch_monitor || getenv("CUDA_INJECTION64_PATH");
    return clients;
}
