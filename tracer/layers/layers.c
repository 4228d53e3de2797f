#include "tracer/layers/layers.h"

#include "tracer/layers/torch/arguments.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/thread.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t ending_key;

/* Under the mutex. An op that began before the stop still ends in our callback, at any later time.
 */
static nbp_layer_tracer *tracer;
static nbp_layers_settings settings;
static uint64_t ops_handle, regions_handle, runs;
static _Atomic uint64_t current_run; /* 0 while nothing is recorded */

typedef struct {
    nbp_walker walker;
    uint64_t run;     /* that the walker is of */
    uint32_t account; /* as of its last event: an allocator may ask while its scopes are moving */
} thread_state;

static _Thread_local thread_state own;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static void free_walker(void *state) {
    nbp_array_free(&((thread_state *)state)->walker.scopes);
    own.run = 0;
}

static void set_up(void) {
    pthread_key_create(&ending_key, free_walker);
}

/* Unless it returns NULL, it has taken the mutex, and end_event must follow. */
static nbp_walker *begin_event(int64_t now_ticks) {
    const nbp_thread *thread = current_run ? nbp_thread_get() : NULL;
    if (!thread) {
        return NULL;
    }
    lock();
    if (!current_run) {
        unlock();
        return NULL;
    }
    nbp_walker *walker = &own.walker;
    walker->thread_id = thread->id;
    walker->now_ticks = now_ticks;
    walker->probe_ticks = nbp_thread_probe_ticks(thread);
    if (settings.torch) {
        const nbp_torch_api *api = &settings.torch->api;
        walker->next_node = (nbp_node){api->thread_number(), (int64_t)api->next_node_number()};
    }
    if (own.run != current_run) {
        own.run = current_run;
        own.account = NBP_OUTSIDE;
        pthread_setspecific(ending_key, &own);
        nbp_walker_begin(walker);
    }
    return walker;
}

static void end_event(const nbp_walker *walker) {
    own.account = nbp_walker_account(walker);
    unlock();
    nbp_this_thread->probe_ticks += nbp_ticks() - walker->now_ticks;
}

static const char *after(const char *prefix, const char *name) {
    size_t size_bytes = strlen(prefix);
    return strncmp(name, prefix, size_bytes) == 0 ? name + size_bytes : name;
}

static void add_arguments(nbp_label *label, const nbp_op *op, bool with_numbers) {
    nbp_torch_add_arguments(label, settings.torch, op->record, with_numbers);
}

static void enter_record(nbp_walker *walker, const nbp_torch_layout *torch, const void *record) {
    const char *name = torch->api.name_of(record);
    nbp_node node = {nbp_torch_forward_thread(torch, record), nbp_torch_node_number(torch, record)};
    nbp_op op = {after(node.thread ? "torch::autograd::" : "aten::", name), add_arguments, record};
    if (node.thread) {
        nbp_layer_tracer_enter_node(tracer, walker, &op, node);
    } else if (after("autograd::engine::evaluate_function", name) != name) {
        nbp_layer_tracer_enter_task(tracer, walker, record);
    } else if (walker->scopes.count || settings.is_python_thread()) {
        /* Any other thread is one of torch's workers, within an op that is being timed already. */
        nbp_layer_tracer_enter_op(tracer, walker, &op);
    }
}

static void on_start(const void *record) {
    nbp_walker *walker = begin_event(nbp_ticks());
    if (walker) {
        if (settings.torch) {
            enter_record(walker, settings.torch, record);
        }
        end_event(walker);
    }
}

NBP_TORCH_START(nbp_layers_start_record, on_start)

/* An asynchronous record spans a collective's work, and not its thread's. DataParallel and its
 * kin label their whole forward pass, which has a row already. */
static bool is_region(const nbp_torch_api *api, const void *record) {
    const char *wrapper = strstr(api->name_of(record), "DataParallel.forward");
    return !api->is_async(record) && !(wrapper && !*after("DataParallel.forward", wrapper));
}

static void on_region_start(const void *record) {
    nbp_walker *walker = begin_event(nbp_ticks());
    if (walker) {
        const nbp_torch_api *api = settings.torch ? &settings.torch->api : NULL;
        if (api && is_region(api, record) &&
            (walker->scopes.count || settings.is_python_thread())) {
            nbp_layer_tracer_enter_region(tracer, walker, record, api->name_of(record));
        }
        end_event(walker);
    }
}

NBP_TORCH_START(nbp_layers_start_region, on_region_start)

static void on_end(const void *record, void *context) {
    (void)context;
    nbp_layers_leave(record);
}

void nbp_layers_open(const nbp_layers_settings *wanted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    lock();
    settings = *wanted;
    unlock();
    if (wanted->torch) {
        ops_handle = wanted->torch->api.add_callback((nbp_torch_callback){
            .start = (void (*)(void))nbp_layers_start_record,
            .end = on_end,
            .sampling_probability = 1,
            .scopes = {[NBP_TORCH_OPS] = true, [NBP_TORCH_BACKWARD_NODES] = true},
            .needs_inputs = true,
        });
        regions_handle = wanted->torch->api.add_callback((nbp_torch_callback){
            .start = (void (*)(void))nbp_layers_start_region,
            .end = on_end,
            .sampling_probability = 1,
            .scopes = {[NBP_TORCH_ANNOTATIONS] = true},
        });
    }
}

void nbp_layers_start(nbp_layer_tracer *fresh) {
    lock();
    tracer = fresh;
    current_run = ++runs;
    unlock();
}

void nbp_layers_stop(void) {
    nbp_layers_leave(NULL); /* a step may end inside a module */
    lock();
    current_run = 0;
    tracer = NULL;
    unlock();
}

void nbp_layers_close(void) {
    if (settings.torch) {
        settings.torch->api.remove_callback(ops_handle);
        settings.torch->api.remove_callback(regions_handle);
    }
}

bool nbp_layers_publish(nbp_profile *profile, const nbp_layer_tracer *recorded,
                        const nbp_layer_outcome *outcome) {
    lock();
    bool ok = nbp_layer_rows_fill(profile, recorded, outcome);
    unlock();
    return ok;
}

void nbp_layers_after_fork(void) {
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    current_run = 0;
}

nbp_layers_position nbp_layers_where(void) {
    lock();
    nbp_layers_position position = {NBP_OUTSIDE, .is_sealed = !current_run};
    const nbp_scope *top =
        current_run && own.run == current_run ? nbp_walker_top(&own.walker) : NULL;
    if (top) {
        position.layer = nbp_account_layer(&tracer->table, top->account);
        position.is_sealed =
            top->is_compiling || tracer->table.layers.items[position.layer].is_compiled;
        position.is_recomputed = top->is_under_node;
    }
    unlock();
    return position;
}

uint32_t nbp_layers_add(nbp_layer layer) {
    lock();
    /* A thread that lost the GIL while naming a module may bring a parent from an earlier run. */
    bool fits = current_run && layer.parent < tracer->table.layers.count;
    uint32_t index = fits ? nbp_layer_table_add(&tracer->table, layer) : NBP_OUTSIDE;
    unlock();
    return index;
}

void nbp_layers_enter(const void *token, uint32_t layer, int64_t since_ticks) {
    nbp_walker *walker = begin_event(since_ticks);
    if (walker) {
        nbp_layer_tracer_enter_layer(tracer, walker, token, layer);
        end_event(walker);
    }
}

void nbp_layers_enter_compiler(const void *token) {
    nbp_walker *walker = begin_event(nbp_ticks());
    if (walker) {
        nbp_layer_tracer_enter_compiler(tracer, walker, token);
        end_event(walker);
    }
}

void nbp_layers_leave(const void *token) {
    nbp_walker *walker = begin_event(nbp_ticks());
    if (walker) {
        nbp_layer_tracer_leave(tracer, walker, token);
        end_event(walker);
    }
}

/* Not through `own`, whose first use on a thread can call malloc. */
uint32_t nbp_layers_current_account(void) {
    const thread_state *state = current_run ? pthread_getspecific(ending_key) : NULL;
    return state && state->run == current_run ? state->account : NBP_OUTSIDE;
}
