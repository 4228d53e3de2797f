#include "magics/progress/python/snapshots.h"

#include "tracer/causes/python/so_far.h"
#include "tracer/cpython/exclusion.h"
#include "tracer/profile/merge.h"
#include "tracer/recording/python/results.h"
#include "tracer/texts/quotes.h"

static bool is_recording(const nbp_snapshots *self) {
    return self->recording && self->recording->stage == NBP_RUNNING;
}

/* Under the lock, or the GIL. Takes `profile`. */
static nbp_profile *complete(nbp_profile *profile, const nbp_snapshot_extras *extras) {
    if (profile && extras->earlier) {
        nbp_error error = {0};
        nbp_profile *latest = profile;
        profile = nbp_profile_join((const nbp_profile *[]){extras->earlier, latest}, 2, &error);
        nbp_profile_destroy(&latest);
    }
    if (profile) {
        profile->rank = extras->rank;
    }
    if (profile && extras->is_script) {
        nbp_profile_mark_as_script(profile);
    }
    return profile;
}

static void add_lists(nbp_profile *profile, const nbp_snapshot_extras *extras) {
    /* Copies, since without the GIL the program may add to the lists meanwhile. */
    PyObject *notes = PyList_AsTuple(extras->notes), *steps = PyList_AsTuple(extras->steps);
    for (Py_ssize_t at = 0; notes && at < PyTuple_GET_SIZE(notes); at++) {
        PyObject *owner;
        nbp_profile_note(profile, "%s", nbp_utf8(PyTuple_GET_ITEM(notes, at), &owner));
        Py_XDECREF(owner);
    }
    for (Py_ssize_t at = 0; steps && at < PyTuple_GET_SIZE(steps); at++) {
        long long step, start_ns, wall_ns;
        nbp_step_row *row =
            PyArg_Parse(PyTuple_GET_ITEM(steps, at), "(LLL)", &step, &start_ns, &wall_ns)
                ? nbp_profile_add(profile, steps)
                : NULL;
        if (row) {
            *row = (nbp_step_row){step, start_ns, wall_ns};
        }
    }
    Py_XDECREF(notes);
    Py_XDECREF(steps);
}

static nbp_profile *snapshot(nbp_snapshots *self) {
    NBP_EXCLUSIVE_SCOPE();
    nbp_profile *profile = is_recording(self) ? nbp_results_make(self->recording) : NULL;
    if (profile) {
        add_lists(profile, &self->extras);
    }
    profile = complete(profile, &self->extras);
    PyErr_Clear();
    return profile;
}

static nbp_profile *snapshot_with_gil(nbp_snapshots *self) {
    PyGILState_STATE gil = PyGILState_Ensure();
    nbp_profile *profile = snapshot(self);
    PyGILState_Release(gil);
    return profile;
}

static int64_t answer(void *context) {
    nbp_snapshots *self = context;
    nbp_profile *profile = Py_IsInitialized() ? snapshot_with_gil(self) : NULL;
    pthread_mutex_lock(&self->lock);
    nbp_profile *unclaimed = self->answer;
    self->answer = profile;
    self->answers++;
    pthread_cond_signal(&self->answered);
    pthread_mutex_unlock(&self->lock);
    nbp_profile_destroy(&unclaimed);
    return NBP_WHEN_WOKEN;
}

void nbp_snapshots_init(nbp_snapshots *self) {
    *self = (nbp_snapshots){.process_id = getpid(), .lock = PTHREAD_MUTEX_INITIALIZER};
    nbp_condition_init(&self->answered);
}

bool nbp_snapshots_start(nbp_snapshots *self) {
    self->taker = nbp_background_start((nbp_job){
        .name = "nbprof-snapshot", .turn = answer, .context = self, .first_ns = NBP_WHEN_WOKEN});
    return self->taker;
}

void nbp_snapshots_stop(nbp_snapshots *self) {
    nbp_background_stop(&self->taker);
    if (self->process_id == getpid()) {
        nbp_profile_destroy(&self->answer);
    }
}

static void on_end(void *context) {
    nbp_snapshots_follow(context, NULL, (nbp_snapshot_extras){0});
}

void nbp_snapshots_follow(nbp_snapshots *self, nbp_recording *recording,
                          nbp_snapshot_extras extras) {
    bool is_shared =
        self->process_id == getpid(); /* a forked child has no thread, and a stale lock */
    if (is_shared) {
        pthread_mutex_lock(&self->lock);
    }
    if (self->recording) {
        self->recording->on_end = NULL;
    }
    self->recording = recording;
    self->extras = extras;
    if (recording) {
        recording->on_end = on_end;
        recording->end_context = self;
    }
    if (is_shared) {
        pthread_mutex_unlock(&self->lock);
    }
}

static nbp_profile *with_quotes(nbp_profile *profile) {
    if (profile) {
        nbp_profile_add_quotes(profile, true);
    }
    return profile;
}

nbp_profile *nbp_snapshots_take(nbp_snapshots *self, int64_t until_ns) {
    pthread_mutex_lock(&self->lock);
    uint64_t before = self->answers;
    if (is_recording(self)) {
        nbp_background_wake(self->taker);
        while (self->answers == before &&
               nbp_condition_wait(&self->answered, &self->lock, until_ns)) {
        }
    }
    nbp_profile *profile = self->answers == before ? NULL : self->answer;
    self->answer = profile ? NULL : self->answer;
    pthread_mutex_unlock(&self->lock);
    return with_quotes(profile);
}

nbp_profile *nbp_snapshots_sample(nbp_snapshots *self, int64_t views) {
    pthread_mutex_lock(&self->lock);
    nbp_profile *profile = is_recording(self) ? nbp_causes_so_far(self->recording, views) : NULL;
    profile = complete(profile, &self->extras);
    pthread_mutex_unlock(&self->lock);
    return with_quotes(profile);
}
