#include "tracer/causes/python/tasks.h"

enum {
    MOST_TASKS = 128, /* in one look; they stand for the others */
    MOST_AWAIT_DEPTH = 64,
};

/* A new reference. NULL, with no exception, for a missing attribute or owner, and for None. It does
 * nothing once an exception is set. */
static PyObject *attribute(PyObject *owner, const char *name) {
    PyObject *value = owner && !PyErr_Occurred() ? PyObject_GetAttrString(owner, name) : NULL;
    if (!value && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
    }
    if (value == Py_None) {
        Py_CLEAR(value);
    }
    return value;
}

/* Steals `value`, which may be NULL. */
static bool is_true(PyObject *value) {
    bool result = value && PyObject_IsTrue(value) > 0;
    Py_XDECREF(value);
    return result;
}

/* Both are new references. NULL where no loop runs on this thread. */
static PyObject *running_tasks(PyObject **loop) {
    PyObject *asyncio = PyDict_GetItemString(PyImport_GetModuleDict(), "asyncio");
    *loop = asyncio ? PyObject_CallMethod(asyncio, "_get_running_loop", NULL) : NULL;
    PyObject *set =
        *loop && *loop != Py_None ? PyObject_CallMethod(asyncio, "all_tasks", "O", *loop) : NULL;
    PyObject *list = set ? PySequence_List(set) : NULL;
    Py_XDECREF(set);
    return list;
}

void nbp_tasks_list(nbp_map *earlier) {
    PyObject *loop, *tasks = running_tasks(&loop);
    for (Py_ssize_t at = 0; tasks && at < PyList_GET_SIZE(tasks); at++) {
        nbp_map_put(earlier, (uintptr_t)PyList_GET_ITEM(tasks, at), true);
    }
    Py_XDECREF(tasks);
    Py_XDECREF(loop);
    nbp_drop_error();
}

/* The frames of one task, outermost first, as an nbp_stack. The task keeps their code alive. */
typedef struct {
    nbp_stack stack;
    nbp_frame frames[MOST_AWAIT_DEPTH];
    size_t count;
    bool waits_for_tasks, waits_for_turn;
} await_stack;

static bool next_frame(nbp_stack *stack, nbp_frame *frame) {
    await_stack *awaits = (await_stack *)stack;
    if (awaits->count) {
        *frame = awaits->frames[--awaits->count];
        return true;
    }
    return false;
}

static bool is_one_of(const PyCodeObject *code, const char *const *names, size_t count) {
    bool is_found = false;
    for (size_t at = 0; at < count; at++) {
        is_found |= PyUnicode_CompareWithASCIIString(code->co_qualname, names[at]) == 0;
    }
    return is_found;
}

/* As a rule, another task ends these waits. */
static bool is_wait_for_turn(const PyCodeObject *code) {
    static const char *const names[] = {"Lock.acquire",   "Semaphore.acquire", "Event.wait",
                                        "Condition.wait", "Queue.get",         "Queue.put",
                                        "Queue.join"};
    return is_one_of(code, names, NBP_COUNT(names));
}

static bool is_parent_of_tasks(const PyCodeObject *code) {
    static const char *const names[] = {"_wait", "TaskGroup.__aexit__",
                                        "_AsCompletedIterator._wait_for_one",
                                        "as_completed.<locals>._wait_for_one"};
    return is_one_of(code, names, NBP_COUNT(names));
}

/* Returns false for the task that is running. */
static bool read_awaits(PyObject *task, await_stack *awaits) {
    *awaits = (await_stack){.stack.next = next_frame};
    PyObject *awaited = attribute(task, "_coro");
    bool is_suspended =
        awaited && PyCoro_CheckExact(awaited) && !is_true(attribute(awaited, "cr_running"));
    while (is_suspended && awaited && awaits->count < MOST_AWAIT_DEPTH &&
           (PyCoro_CheckExact(awaited) || PyGen_CheckExact(awaited))) {
        bool is_coroutine = PyCoro_CheckExact(awaited);
        PyObject *frame = attribute(awaited, is_coroutine ? "cr_frame" : "gi_frame");
        if (frame) {
            PyCodeObject *code = PyFrame_GetCode((PyFrameObject *)frame);
            awaits->frames[awaits->count++] =
                (nbp_frame){code, (size_t)PyFrame_GetLasti((PyFrameObject *)frame) / 2};
            awaits->waits_for_tasks |= is_parent_of_tasks(code);
            awaits->waits_for_turn |= is_wait_for_turn(code);
            Py_DECREF(code);
            Py_DECREF(frame);
        }
        Py_SETREF(awaited, attribute(awaited, is_coroutine ? "cr_await" : "gi_yieldfrom"));
    }
    Py_XDECREF(awaited);
    return is_suspended;
}

/* Whether the earliest of the loop's timers, such as that of an asyncio.sleep, has come. */
static bool is_a_timer_due(PyObject *loop) {
    PyObject *timers = attribute(loop, "_scheduled");
    bool has_any = timers && PyList_Check(timers) && PyList_GET_SIZE(timers);
    PyObject *when = has_any ? attribute(PyList_GET_ITEM(timers, 0), "_when") : NULL;
    PyObject *now = when ? PyObject_CallMethod(loop, "time", NULL) : NULL;
    bool is_due = now && PyObject_RichCompareBool(when, now, Py_LE) > 0;
    Py_XDECREF(now);
    Py_XDECREF(when);
    Py_XDECREF(timers);
    return is_due;
}

typedef struct {
    const void *address;
    await_stack awaits;
    bool is_ready;
} suspended_task;

struct nbp_tasks {
    PyObject *list; /* which keeps their code alive */
    NBP_ARRAY(suspended_task) suspended;
    double weight;       /* how many tasks each stands for */
    bool has_ready_call; /* the loop has a callback to run, which may wake a task */
};

static void add_task(nbp_tasks *tasks, PyObject *task) {
    suspended_task found = {.address = task};
    if (!read_awaits(task, &found.awaits)) {
        return;
    }
    PyObject *future = attribute(task, "_fut_waiter");
    found.awaits.waits_for_tasks |=
        is_true(attribute(future, "_coro")) || is_true(attribute(future, "_children"));
    found.is_ready =
        !future || (!PyErr_Occurred() && is_true(PyObject_CallMethod(future, "done", NULL)));
    Py_XDECREF(future);
    suspended_task *slot = nbp_array_push(&tasks->suspended);
    if (slot) {
        *slot = found;
    }
}

nbp_tasks *nbp_tasks_look(void) {
    nbp_tasks *tasks = calloc(1, sizeof *tasks);
    if (!tasks) {
        return (nbp_tasks *)PyErr_NoMemory();
    }
    PyObject *loop;
    tasks->list = running_tasks(&loop);
    size_t all = tasks->list ? (size_t)PyList_GET_SIZE(tasks->list) : 0,
           taken = Py_MIN(all, MOST_TASKS);
    for (size_t at = 0; at < taken && !PyErr_Occurred(); at++) {
        add_task(tasks, PyList_GET_ITEM(tasks->list, at * all / taken));
    }
    tasks->weight = taken ? (double)all / (double)taken : 1;
    tasks->has_ready_call =
        tasks->suspended.count && (is_true(attribute(loop, "_ready")) || is_a_timer_due(loop));
    Py_XDECREF(loop);
    if (PyErr_Occurred()) {
        nbp_tasks_destroy(&tasks);
    }
    return tasks;
}

void nbp_tasks_destroy(nbp_tasks **tasks) {
    Py_XDECREF((*tasks)->list);
    nbp_array_free(&(*tasks)->suspended);
    free(*tasks);
    *tasks = NULL;
}

/* An idle loop is taken to wait for the tasks of the highest rank. */
typedef enum {
    WAITS_FOR_TASKS,
    IS_FROM_AN_EARLIER_CELL,
    WAITS_FOR_ITS_TURN,
    IS_THE_CELLS,
} task_rank;

void nbp_tasks_decide(const nbp_tasks *tasks, nbp_sampling *sampling, const nbp_map *earlier) {
    nbp_suspended_task own[MOST_TASKS];
    task_rank ranks[MOST_TASKS], best = WAITS_FOR_TASKS;
    size_t count = 0;
    bool others_are_ready = false;
    nbp_threads_lock();
    for (size_t at = 0; at < tasks->suspended.count; at++) {
        suspended_task task = tasks->suspended.items[at];
        nbp_stack_reader_read(&sampling->reader, &task.awaits.stack, NULL, false);
        nbp_whereabouts where =
            nbp_stack_reader_whereabouts(&sampling->reader, &sampling->causes.frames);
        bool is_earlier = !where.is_anchored && nbp_map_get(earlier, (uintptr_t)task.address);
        if (where.frame) {
            ranks[count] = task.awaits.waits_for_tasks  ? WAITS_FOR_TASKS
                           : is_earlier                 ? IS_FROM_AN_EARLIER_CELL
                           : task.awaits.waits_for_turn ? WAITS_FOR_ITS_TURN
                                                        : IS_THE_CELLS;
            best = Py_MAX(best, ranks[count]);
            others_are_ready |=
                ranks[count] >= WAITS_FOR_ITS_TURN && (task.is_ready || tasks->has_ready_call);
            own[count++] =
                (nbp_suspended_task){.frame = where.frame, .is_anchored = where.is_anchored};
        }
    }
    for (size_t at = 0; at < count; at++) {
        own[at].is_awaited = ranks[at] == best;
    }
    nbp_cause_tracer_decide(&sampling->causes, own, count, tasks->weight, others_are_ready);
    nbp_threads_unlock();
}
