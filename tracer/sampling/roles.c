#include "tracer/sampling/roles.h"

#include "base/array.h"

#include <string.h>

static const struct {
    const char *file_part, *name_end;
    nbp_role role;
} roles[] = {
    {"importlib._bootstrap>", "_find_and_load", NBP_ROLE_IMPORTS},
    {"importlib._bootstrap>", "_exec", NBP_ROLE_IMPORTS}, /* a reload */
    {"/numba/core/dispatcher.py", "._compile_for_args", NBP_ROLE_COMPILES},
    {"/numba/core/dispatcher.py", ".compile", NBP_ROLE_COMPILES},
    {"/numba/np/ufunc/", "._compile_for_argtys", NBP_ROLE_COMPILES},
    {"/numba/np/ufunc/ufuncbuilder.py", ".compile", NBP_ROLE_COMPILES},
    {"/cuda/dispatcher.py", ".compile", NBP_ROLE_COMPILES}, /* numba's */
    {"/torch/_dynamo/convert_frame.py", "_compile", NBP_ROLE_COMPILES},
    {"/torch/_inductor/compile_fx.py", "", NBP_ROLE_COMPILES}, /* the backward pass, on first use */
    {"/triton/compiler/compiler.py", "compile", NBP_ROLE_COMPILES},
    {"/jax/_src/compiler.py", "", NBP_ROLE_COMPILES},
    {"/jax/_src/pjit.py", "_create_pjit_jaxpr", NBP_ROLE_COMPILES},
    {"/jax/_src/pjit.py", "_trace_for_jit", NBP_ROLE_COMPILES},
    {"/jax/_src/pjit.py", "_resolve_and_lower", NBP_ROLE_COMPILES},
    {"/jax/_src/interpreters/pxla.py", "MeshComputation.compile", NBP_ROLE_COMPILES},
    {"/cupy/cuda/compiler.py", "", NBP_ROLE_COMPILES},
    {"/pyopencl/__init__.py", "Program.build", NBP_ROLE_COMPILES},
    {"/pyopencl/__init__.py", "Program.compile", NBP_ROLE_COMPILES},
    {"/IPython/core/display", "display", NBP_ROLE_DISPLAYS},
    {"/matplotlib_inline/backend_inline.py", "show", NBP_ROLE_DISPLAYS},
    {"asyncio", "_run_once", NBP_ROLE_TURNS_LOOP}, /* also nest_asyncio's */
    {"/selectors.py", ".select", NBP_ROLE_SELECTS},
    {"/asyncio/runners.py", "Runner.run", NBP_ROLE_IDLES_LOOP}, /* on uvloop, which has no frames */
    {"/trio/_core/_io_epoll.py", ".get_events", NBP_ROLE_IDLES_LOOP},
    {"/tqdm/", ".__iter__", NBP_ROLE_PASSES_ITEMS},
    {"/process.py", "BaseProcess._bootstrap", NBP_ROLE_RUNS_WORKER},
    {"/process.py", "BaseProcess.start", NBP_ROLE_STARTS_WORKER},
    {"/subprocess.py", "Popen._execute_child", NBP_ROLE_STARTS_WORKER},
    {"/ptyprocess/", ".spawn", NBP_ROLE_STARTS_WORKER},
    {"/multiprocessing/connection.py", "_ConnectionBase.send", NBP_ROLE_TRANSFERS},
    {"/multiprocessing/connection.py", "_ConnectionBase.recv", NBP_ROLE_TRANSFERS},
    {"/multiprocessing/queues.py", "", NBP_ROLE_TRANSFERS},
    {"/loky/backend/queues.py", "", NBP_ROLE_TRANSFERS},
    {"/distributed/protocol/", "", NBP_ROLE_TRANSFERS},
    {"/multiprocessing/pool.py", "worker", NBP_ROLE_RUNS_TASK},
    {"/concurrent/futures/thread.py", "_WorkItem.run", NBP_ROLE_RUNS_TASK},
    {"/joblib/parallel.py", "BatchedCalls.__call__", NBP_ROLE_RUNS_TASK},
    {"/joblib/parallel.py", "._get_sequential_output", NBP_ROLE_RUNS_TASK},
    {"/torch/utils/data/_utils/fetch.py", ".fetch", NBP_ROLE_RUNS_TASK},
    {"/dask/local.py", "execute_task", NBP_ROLE_RUNS_TASK},
    {"-packages/distributed/worker.py", "_run_task_simple", NBP_ROLE_RUNS_TASK},
    {"/multiprocessing/", "", NBP_ROLE_POOLS},
    {"/multiprocess/", "", NBP_ROLE_POOLS},
    {"/concurrent/futures/", "", NBP_ROLE_POOLS},
    {"/subprocess.py", "", NBP_ROLE_POOLS},
    {"/pexpect/", "", NBP_ROLE_POOLS}, /* for IPython's !command */
    {"/joblib/parallel.py", "", NBP_ROLE_POOLS},
    {"/joblib/_utils.py", "", NBP_ROLE_POOLS},
    {"/loky/", "", NBP_ROLE_POOLS},
    {"/torch/utils/data/dataloader.py", "", NBP_ROLE_POOLS},
    {"/torch/utils/data/_utils/worker.py", "", NBP_ROLE_POOLS},
    {"/dask/local.py", "", NBP_ROLE_POOLS},
    {"-packages/distributed/", "", NBP_ROLE_POOLS},
    {"/threading.py", "Thread._bootstrap", NBP_ROLE_LAUNCHES},
    {"/threading.py", "Thread._bootstrap_inner", NBP_ROLE_LAUNCHES},
    {"/threading.py", "Thread.run", NBP_ROLE_LAUNCHES},
    {"runpy", "_run_module_as_main", NBP_ROLE_LAUNCHES},
    {"runpy", "_run_code", NBP_ROLE_LAUNCHES},
    {"<string>", "<module>", NBP_ROLE_LAUNCHES},
};

nbp_role nbp_role_of(const char *file, const char *qualified_name) {
    size_t name_bytes = strlen(qualified_name);
    for (size_t at = 0; at < NBP_COUNT(roles); at++) {
        size_t end_bytes = strlen(roles[at].name_end);
        if (end_bytes <= name_bytes &&
            strcmp(qualified_name + name_bytes - end_bytes, roles[at].name_end) == 0 &&
            strstr(file, roles[at].file_part)) {
            return roles[at].role;
        }
    }
    return NBP_NO_ROLE;
}
