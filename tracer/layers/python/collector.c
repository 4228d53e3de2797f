#include "tracer/recording/python/collector.h"

#include "tracer/layers/layers.h"
#include "tracer/layers/python/collector.h"
#include "tracer/layers/python/layer_probes.h"

const nbp_torch_layout *nbp_learnt_torch;

typedef struct {
    nbp_recording *recording;
    nbp_layer_tracer *tracer;
    bool has_ops, is_running;
} collector;

static nbp_collector_need need(const nbp_recording_settings *settings) {
    return nbp_adapter(settings, "layers") ? NBP_EXCLUSIVE : NBP_UNWANTED;
}

static bool is_python_thread(void) {
    return PyGILState_GetThisThreadState();
}

/* A fork may have caught another thread halfway through a running tracer, so a child frees none. */
static void destroy(void *state) {
    collector *self = state;
    if (!self->is_running) {
        nbp_layer_tracer_destroy(&self->tracer);
    }
    free(self);
}

static void *open_layers(nbp_recording *recording) {
    collector *self = malloc(sizeof *self);
    if (!self) {
        return PyErr_NoMemory();
    }
    *self = (collector){recording, nbp_layer_tracer_new(recording->settings.device.max_events),
                        .has_ops = nbp_learnt_torch};
    if (!(self->tracer || PyErr_NoMemory()) ||
        !nbp_layer_probes_open(nbp_adapter(&recording->settings, "layers"))) {
        nbp_layer_probes_close();
        destroy(self);
        return NULL;
    }
    nbp_layers_open(&(nbp_layers_settings){nbp_learnt_torch, is_python_thread});
    return self;
}

static void start(void *state) {
    collector *self = state;
    self->is_running = true;
    nbp_layers_start(self->tracer);
    nbp_probed_layers = &nbp_layer_listener;
}

static void stop(void *state, int64_t Py_UNUSED(now_ticks)) {
    nbp_probed_layers = NULL;
    nbp_layers_stop();
    ((collector *)state)->is_running = false;
}

static void close_layers(void *Py_UNUSED(state)) {
    nbp_layers_close();
    nbp_layer_probes_close();
}

/* A module or op that is under way has its time up to its thread's latest event. */
static bool publish(void *state, nbp_publication *publication) {
    const collector *self = state;
    nbp_layer_outcome outcome = {.devices = publication->devices,
                                 .ns_per_tick = publication->outcome.ns_per_tick,
                                 .start_ticks = self->recording->start_ticks,
                                 .cell_thread_id = self->recording->cell_thread_id,
                                 .has_ops = self->has_ops};
    return nbp_layers_publish(publication->profile, self->tracer, &outcome);
}

static void after_fork(void) {
    nbp_probed_layers = NULL;
    nbp_layers_after_fork();
}

const nbp_collector nbp_layers_collector = {
    .name = "layers",
    .taken_note = "No layers were recorded, because another profile of layers was running.",
    .need = need,
    .open = open_layers,
    .start = start,
    .stop = stop,
    .close = close_layers,
    .snapshot = publish,
    .publish = publish,
    .destroy = destroy,
    .after_fork = after_fork,
};
