/* Ties each CUDA call that launches or waits to the site that made it. */
#include "tracer/device/cuda/allocations.h"
#include "tracer/device/cuda/recording.h"

static nbp_cuda_recording *const recording = &nbp_cuda_current;

/* The outermost call that this thread is in: a runtime function calls the driver's. */
static _Thread_local struct {
    uint64_t recording_id;
    unsigned depth, role;
    uint32_t correlation, graph;
} outer;

static _Thread_local bool has_read_clock;

void nbp_cuda_count_wait(nbp_cuda_origin *origin, int64_t stalled_ns) {
    int64_t wait_ns = origin->blocks && origin->duration_ns
                          ? origin->duration_ns - origin->counted_ns
                          : stalled_ns;
    if (wait_ns > 0 && !origin->is_inside_wait) {
        nbp_ledger_add_wait(recording->ledger, origin->launch.site, wait_ns);
        origin->counted_ns += wait_ns;
    }
}

static nbp_cuda_origin *remember_call(uint32_t correlation, nbp_launch launch, unsigned role) {
    nbp_cuda_origin *origin = nbp_cuda_origins_add(&recording->origins, correlation, launch);
    if (origin) {
        origin->is_graph = role & NBP_CUDA_IS_GRAPH;
    }
    return origin;
}

/* `graph` is the id of the graph that it launches, or 0 where that is unknown. */
static void begin_outer_call(uint32_t correlation, nbp_launch launch, unsigned role,
                             uint32_t graph) {
    nbp_cuda_origin *origin = remember_call(correlation, launch, role);
    if (origin) {
        origin->blocks = role & NBP_CUDA_BLOCKS;
    }
    if (role & NBP_CUDA_IS_GRAPH && nbp_cuda_misnumbers_graphs()) {
        nbp_cuda_graphs_add(&recording->graphs, graph, launch);
    }
    recording->has_host_callbacks |= role & NBP_CUDA_CALLS_HOST && !recording->open_captures;
    recording->open_captures += (role & NBP_CUDA_BEGINS_CAPTURE) != 0;
    recording->open_captures -= role & NBP_CUDA_ENDS_CAPTURE && recording->open_captures;
}

static void end_call(uint32_t correlation, int64_t duration_ns) {
    nbp_cuda_origin *origin = nbp_cuda_origins_find(&recording->origins, correlation);
    if (origin) {
        origin->duration_ns = duration_ns;
        nbp_cuda_count_wait(origin, 0);
    }
}

static void **find_context(const void *context) {
    for (size_t at = 0; at < recording->contexts.count; at++) {
        if (recording->contexts.items[at] == context) {
            return &recording->contexts.items[at];
        }
    }
    return NULL;
}

static void on_entry(const nbp_cupti_callback_data *call, unsigned role, uint32_t graph) {
    if (!outer.depth++) {
        outer.role = role;
        outer.correlation = call->correlation;
        outer.graph = graph;
        begin_outer_call(call->correlation, nbp_ledger_launch(recording->ledger), role, graph);
    } else if (call->correlation != outer.correlation) {
        nbp_cuda_origin *origin =
            remember_call(call->correlation, nbp_ledger_launch(recording->ledger), role);
        if (origin) {
            origin->is_inside_wait = outer.role & NBP_CUDA_BLOCKS;
        }
    }
    *call->scratch = (uint64_t)nbp_monotonic_ns();
}

static void on_return(const nbp_cupti_callback_data *call, unsigned role) {
    bool is_inner = --outer.depth;
    if (!is_inner || call->correlation != outer.correlation) {
        end_call(call->correlation, nbp_monotonic_ns() - (int64_t)*call->scratch);
    }
    if (!is_inner && role & NBP_CUDA_IS_GRAPH && *call->status) {
        nbp_cuda_graphs_cancel(&recording->graphs, outer.graph);
    }
    /* The runtime's first call has a context only by the time it returns. */
    bool is_new = role & NBP_CUDA_LAUNCHES && call->context && !find_context(call->context);
    void **slot = is_new ? nbp_array_push(&recording->contexts) : NULL;
    if (slot) {
        *slot = call->context;
    }
}

/* Each function that launches a graph takes it as its first argument. */
static uint32_t launched_graph(const nbp_cupti_callback_data *call) {
    const nbp_cupti *cupti = nbp_cuda_cupti;
    uint32_t graph = 0;
    bool is_known = cupti->cuptiGetGraphExecId && nbp_cuda_misnumbers_graphs() &&
                    !cupti->cuptiGetGraphExecId(*(void *const *)call->arguments, &graph);
    return is_known ? graph : 0;
}

static void on_call(const nbp_cupti_callback_data *call, unsigned role) {
    bool is_entry = call->site == NBP_CUPTI_API_ENTER, needs_flush = false;
    uint32_t graph = is_entry && role & NBP_CUDA_IS_GRAPH ? launched_graph(call) : 0;
    pthread_mutex_lock(&nbp_cuda_lock);
    if (outer.recording_id != recording->id) {
        outer.recording_id = recording->id;
        outer.depth = 0;
    }
    bool is_open = recording->id && !recording->closed_ns;
    if (is_open && is_entry) {
        on_entry(call, role, graph);
    } else if (is_open && outer.depth) {
        on_return(call, role);
        needs_flush = !outer.depth && recording->origins.needs_flush;
        recording->origins.needs_flush &= !needs_flush;
    }
    pthread_mutex_unlock(&nbp_cuda_lock);
    /* Each thread can have a buffer of its own, and a quiet thread's never fills. Its records must
     * be read while their calls are remembered. CUPTI allows a flush from this kind of callback. */
    if (needs_flush) {
        nbp_cuda_cupti->cuptiActivityFlushAll(0);
    }
}

static void on_resource(uint32_t event, void *context) {
    void **known = find_context(context);
    if (event == NBP_CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING && known) {
        *known = recording->contexts.items[--recording->contexts.count];
    }
    /* A launch that becomes a node shows a capture that began before the profile. */
    if (event == NBP_CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && outer.recording_id == recording->id &&
        outer.depth && outer.role & NBP_CUDA_LAUNCHES && !(outer.role & NBP_CUDA_IS_GRAPH) &&
        !recording->open_captures) {
        recording->open_captures = 1;
    }
}

static unsigned role_of(uint32_t domain, uint32_t function) {
    return domain <= NBP_CUPTI_CB_DOMAIN_RUNTIME_API && function < NBP_CUDA_MAX_FUNCTIONS
               ? nbp_cuda_roles[domain][function]
               : 0;
}

void nbp_cuda_on_shutdown(const char *why) {
    pthread_mutex_lock(&nbp_cuda_lock);
    if (recording->id) {
        nbp_error_set(&recording->shutdown, NBP_ERROR_SYSTEM, "%s", why);
    }
    pthread_mutex_unlock(&nbp_cuda_lock);
}

static void on_fatal_error(const nbp_cupti_state *state) {
    nbp_error why = {0};
    nbp_error_set(&why, NBP_ERROR_SYSTEM, "CUPTI shut itself down after error %d%s%s",
                  state->result, state->message ? ", " : "", state->message ? state->message : "");
    nbp_cuda_on_shutdown(why.message);
}

void nbp_cuda_on_callback(void *user, uint32_t domain, uint32_t function, const void *data) {
    (void)user;
    unsigned role = role_of(domain, function);
    if (role) {
        on_call(data, role);
    } else if (nbp_cuda_is_allocation(domain, function)) {
        nbp_cuda_on_allocation(function, data);
    } else if (domain == NBP_CUPTI_CB_DOMAIN_STATE) {
        on_fatal_error(data);
    } else if (domain == NBP_CUPTI_CB_DOMAIN_RESOURCE) {
        pthread_mutex_lock(&nbp_cuda_lock);
        if (recording->id) {
            on_resource(function, *(void *const *)data);
        }
        pthread_mutex_unlock(&nbp_cuda_lock);
    }
}

/* CUPTI reads this clock on the calling thread as a call begins. So without callbacks, the reading
 * itself says which site made the call. */
uint64_t nbp_cuda_read_clock(void) {
    has_read_clock = true;
    pthread_mutex_lock(&nbp_cuda_lock);
    int64_t now_ns = nbp_monotonic_ns();
    if (recording->id && !recording->has_callbacks) {
        nbp_launch launch = nbp_ledger_launch(recording->ledger);
        now_ns = now_ns > recording->last_stamp_ns ? now_ns : recording->last_stamp_ns + 1;
        launch.host_ns = recording->last_stamp_ns = now_ns;
        nbp_cuda_origins_mark(&recording->origins, launch);
        recording->may_have_calls = true;
        now_ns += (int64_t)recording->clock.reading - recording->clock.host_ns;
    } else {
        now_ns = nbp_unix_ns(); /* It cannot be unregistered, so it acts as CUPTI's default. */
    }
    pthread_mutex_unlock(&nbp_cuda_lock);
    return (uint64_t)now_ns;
}

bool nbp_cuda_has_our_clock(void) {
    uint64_t unused;
    has_read_clock = false;
    nbp_cuda_cupti->cuptiGetTimestamp(&unused);
    return has_read_clock;
}

void nbp_cuda_add_call_record(const nbp_cupti_call *call) {
    unsigned role =
        role_of(call->kind == NBP_CUPTI_ACTIVITY_KIND_DRIVER ? NBP_CUPTI_CB_DOMAIN_DRIVER_API
                                                             : NBP_CUPTI_CB_DOMAIN_RUNTIME_API,
                call->function);
    if (recording->has_callbacks || !role) {
        return;
    }
    /* The runtime's call and the driver's inside it count once. A graph's id cannot tell. */
    if (role & NBP_CUDA_IS_GRAPH && nbp_cuda_misnumbers_graphs()) {
        const nbp_cupti_call last = recording->last_graph_call;
        recording->last_graph_call = *call;
        if (call->status ||
            (call->thread == last.thread && call->start < last.end && last.start < call->end)) {
            return;
        }
    } else if (nbp_cuda_origins_find(&recording->origins, call->correlation)) {
        return;
    }
    int64_t start_ns = nbp_cuda_clock_to_host(&recording->clock, call->start);
    const nbp_launch *caller = nbp_cuda_origins_at(&recording->origins, start_ns);
    if (caller && (!recording->closed_ns || start_ns < recording->closed_ns)) {
        nbp_launch launch = *caller;
        launch.host_ns = start_ns;
        begin_outer_call(call->correlation, launch, role, 0);
        end_call(call->correlation,
                 call->end > call->start ? (int64_t)(call->end - call->start) : 0);
    }
}
