/* The OpenCL back end on a real driver. The events' own profiling info is the known answer. */
#include "recorder.h"
#include "spinner.h"

#include "tracer/device/opencl/api.h"
#include "tracer/hooks/libraries.h"

#include <CL/cl_icd.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONG = 20000000,
    SHORT = 1000
};
enum {
    TIMED = CL_QUEUE_PROFILING_ENABLE,
    UNORDERED = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
};

#define OK(call) assert_int_equal(call, CL_SUCCESS)

static cl_command_queue timed, plain;

/* Makes the driver run a due callback within a query of an event's status, as Intel's does. */
static _Thread_local void (*due_callback)(void);
static __typeof__(clGetEventInfo) *drivers_event_info;

static cl_int event_info(cl_event event, cl_event_info what, size_t size_bytes, void *value,
                         size_t *needed_bytes) {
    void (*callback)(void) = due_callback;
    if (callback && what == CL_EVENT_COMMAND_EXECUTION_STATUS) {
        due_callback = NULL;
        callback();
    }
    return drivers_event_info(event, what, size_bytes, value, needed_bytes);
}

static void wrap_event_info(void **const *object) {
    void **table = (uintptr_t)object[0][0] == NBP_CL_ICD2_TAG ? object[1] : object[0];
    void **slot = &table[offsetof(cl_icd_dispatch, clGetEventInfo) / sizeof *table];
    drivers_event_info = *slot;
    assert_true(nbp_libraries_patch(slot, &(void *){event_info}, 1));
}

static int make_queues(void **state) {
    (void)state;
    spinner_run_once();
    timed = spinner_queue(TIMED);
    plain = spinner_queue(0);
    wrap_event_info((void **const *)timed);
    return 0;
}

/* Releases the event. */
static int64_t elapsed_ns(cl_event event) {
    cl_ulong start, end;
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    OK(clReleaseEvent(event));
    return (int64_t)(end - start);
}

static cl_uint event_number(cl_event event, cl_event_info what) {
    cl_uint number;
    OK(clGetEventInfo(event, what, sizeof number, &number, NULL));
    return number;
}

static cl_uint read_cell(cl_command_queue queue) {
    cl_uint value;
    OK(clEnqueueReadBuffer(queue, spinner_get()->cell, CL_TRUE, 0, sizeof value, &value, 0, NULL,
                           NULL));
    return value;
}

static cl_event new_gate(void) {
    return clCreateUserEvent(spinner_get()->context, NULL);
}

static void open_gate(cl_event gate, cl_command_queue queue) {
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    OK(clReleaseEvent(gate));
}

static void work_goes_to_the_launch_and_the_wait_to_the_finish(void **state) {
    (void)state;
    cl_event first, second;
    recorder run = start_recording((nbp_device_settings){0});
    current_site = 1;
    spinner_launch(timed, LONG, NULL, &first);
    current_site = 2;
    spinner_launch(timed, SHORT, NULL, &second);
    current_site = 3;
    OK(clWaitForEvents(1, &first));
    current_site = 4;
    OK(clFinish(timed));
    stop_recording(&run);
    int64_t first_ns = elapsed_ns(first), second_ns = elapsed_ns(second);
    assert_int_equal(work_at(&run, 1).device_ns, first_ns);
    assert_int_equal(work_at(&run, 2).device_ns, second_ns);
    assert_string_equal(work_at(&run, 1).name, "spin");
    assert_string_equal(work_at(&run, 1).kind, "kernel");
    assert_int_equal(run.totals->work.count, 2);
    assert_int_equal(run.totals->waits.count, 2);
    assert_true(wait_at(&run, 3) > 0 && wait_at(&run, 4) > 0);
    assert_int_equal(run.profile->devices.count, 1);
    assert_int_equal(run.profile->devices.items[0].busy_ns, first_ns + second_ns);
    assert_int_equal(run.profile->device_tail_ns, 0);
    assert_int_equal(run.profile->notes.count + run.profile->events.count, 0);
    free_recording(&run);
}

static void transfers_are_named_on_every_kind_of_queue(void **state) {
    (void)state;
    static const char *const names[] = {"write buffer", "fill buffer", "copy buffer",
                                        "read buffer",  "map buffer",  "unmap"};
    for (cl_command_queue_properties flags = 0; flags <= (TIMED | UNORDERED); flags++) {
        cl_command_queue queue = spinner_queue(flags);
        cl_mem buffer = clCreateBuffer(spinner_get()->context, 0, 16, NULL, NULL);
        cl_uint values[4] = {1, 2, 3, 4}, nine = 9;
        recorder run = start_recording((nbp_device_settings){0});
        current_site = 0;
        OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 16, values, 0, NULL, NULL));
        current_site++;
        OK(clEnqueueFillBuffer(queue, buffer, &nine, 4, 0, 4, 0, NULL, NULL));
        OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
        current_site++;
        OK(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 8, 8, 0, NULL, NULL));
        OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
        current_site++;
        OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 16, values, 0, NULL, NULL));
        current_site++;
        void *mapped =
            clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 16, 0, NULL, NULL, NULL);
        assert_memory_equal(values, ((cl_uint[]){9, 2, 9, 2}), 16);
        assert_memory_equal(mapped, values, 16);
        current_site++;
        OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
        stop_recording(&run);
        for (nbp_site site = 0; site < NBP_COUNT(names); site++) {
            assert_int_equal(work_at(&run, site).count, 1);
            assert_string_equal(work_at(&run, site).name, names[site]);
            assert_string_equal(work_at(&run, site).kind, site == 1 ? "fill" : "copy");
            assert_int_equal(wait_at(&run, site) > 0, site == 0 || site == 3 || site == 4);
        }
        free_recording(&run);
        OK(clFinish(queue));
        OK(clReleaseMemObject(buffer));
        OK(clReleaseCommandQueue(queue));
    }
}

static void a_queue_without_profiling_behaves_as_before(void **state) {
    (void)state;
    cl_uint before = read_cell(plain);
    spinner_launch(plain, LONG, NULL, NULL);
    recorder run = start_recording((nbp_device_settings){0});
    current_site = 1;
    cl_event event, marker;
    spinner_launch(plain, LONG, NULL, &event);
    cl_command_queue queue;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL));
    assert_ptr_equal(queue, plain);
    assert_int_equal(event_number(event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_NDRANGE_KERNEL);
    OK(clEnqueueMarkerWithWaitList(plain, 0, NULL, &marker));
    assert_int_equal(event_number(marker, CL_EVENT_COMMAND_TYPE), CL_COMMAND_MARKER);
    OK(clWaitForEvents(1, &marker));
    assert_int_equal(event_number(event, CL_EVENT_COMMAND_EXECUTION_STATUS), CL_COMPLETE);
    cl_ulong end;
    assert_int_equal(
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL),
        CL_PROFILING_INFO_NOT_AVAILABLE);
    current_site = 2;
    assert_int_equal(read_cell(plain), before + 2);
    stop_recording(&run);
    assert_int_equal(work_at(&run, 1).count, 1);
    assert_true(work_at(&run, 1).device_ns > LONG / 20);
    free_recording(&run);
    OK(clReleaseEvent(event));
    OK(clReleaseEvent(marker));
}

static void a_blocking_calls_event_is_complete(void **state) {
    (void)state;
    recorder run = start_recording((nbp_device_settings){0});
    for (cl_uint at = 0, value; at < 300; at++) {
        cl_event event;
        OK(clEnqueueReadBuffer(plain, spinner_get()->cell, CL_TRUE, 0, 4, &value, 0, NULL, &event));
        assert_int_equal(event_number(event, CL_EVENT_COMMAND_EXECUTION_STATUS), CL_COMPLETE);
        OK(clReleaseEvent(event));
    }
    free_recording(&run);
}

static void an_unordered_queue_stays_unordered(void **state) {
    (void)state;
    cl_command_queue queue = spinner_queue(UNORDERED);
    cl_mem other = clCreateBuffer(spinner_get()->context, 0, 4, NULL, NULL);
    cl_event gate = new_gate(), held, written;
    recorder run = start_recording((nbp_device_settings){0});
    current_site = 1;
    spinner_launch(queue, SHORT, &gate, &held);
    OK(clEnqueueWriteBuffer(queue, other, CL_FALSE, 0, 4, "abc", 0, NULL, &written));
    OK(clWaitForEvents(1, &written)); /* For ever, if the write had to wait for the launch. */
    OK(clReleaseEvent(written));
    assert_int_not_equal(event_number(held, CL_EVENT_COMMAND_EXECUTION_STATUS), CL_COMPLETE);
    open_gate(gate, queue);
    assert_int_equal(event_number(held, CL_EVENT_COMMAND_EXECUTION_STATUS), CL_COMPLETE);
    stop_recording(&run);
    assert_int_equal(work_at(&run, 1).count, 2);
    free_recording(&run);
    OK(clReleaseEvent(held));
    OK(clReleaseMemObject(other));
    OK(clReleaseCommandQueue(queue));
}

static void errors_are_the_drivers_own(void **state) {
    (void)state;
    recorder run = start_recording((nbp_device_settings){0});
    cl_mem cell = spinner_get()->cell;
    char bytes[64];
    for (int at = 0; at < 2; at++) {
        cl_command_queue queue = at ? plain : timed;
        cl_event event = NULL;
        assert_int_equal(clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, 64, bytes, 0, NULL, &event),
                         CL_INVALID_VALUE);
        assert_int_equal(clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, 4, bytes, 1, NULL, &event),
                         CL_INVALID_EVENT_WAIT_LIST);
        cl_int status;
        assert_null(
            clEnqueueMapBuffer(queue, cell, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, &event, &status));
        assert_int_equal(status, CL_INVALID_VALUE);
        assert_null(event);
    }
    stop_recording(&run);
    assert_int_equal(run.totals->work.count + run.profile->notes.count, 0);
    free_recording(&run);
}

enum {
    THREADS = 4,
    FILLS = 500
};

static void *fill_many(void *site) {
    current_site = (uintptr_t)site;
    cl_command_queue queue = spinner_queue(current_site % 2 ? TIMED : 0);
    cl_mem buffer = clCreateBuffer(spinner_get()->context, 0, 4, NULL, NULL);
    for (int at = 0; at < FILLS; at++) {
        clEnqueueFillBuffer(queue, buffer, &at, 4, 0, 4, 0, NULL, NULL);
    }
    clFinish(queue);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    return NULL;
}

static void each_thread_has_its_own_site(void **state) {
    (void)state;
    pthread_t threads[THREADS];
    recorder run = start_recording((nbp_device_settings){0});
    for (uintptr_t at = 0; at < THREADS; at++) {
        pthread_create(&threads[at], NULL, fill_many, (void *)at);
    }
    for (size_t at = 0; at < THREADS; at++) {
        pthread_join(threads[at], NULL);
    }
    stop_recording(&run);
    for (nbp_site site = 0; site < THREADS; site++) {
        assert_int_equal(work_at(&run, site).count, FILLS);
    }
    free_recording(&run);
}

static void recordings_come_and_go_under_a_busy_thread(void **state) {
    (void)state;
    for (uintptr_t site = 0; site < 8; site++) {
        pthread_t thread;
        pthread_create(&thread, NULL, fill_many, (void *)site);
        int64_t count = 0;
        while (pthread_tryjoin_np(thread, NULL)) {
            recorder run = start_recording((nbp_device_settings){0});
            usleep(200);
            stop_recording(&run);
            count += work_at(&run, site).count;
            free_recording(&run);
        }
        assert_in_range(count, 0, FILLS);
    }
}

static void *open_gate_later(void *gate) {
    usleep(50000);
    clSetUserEventStatus(gate, CL_COMPLETE);
    return NULL;
}

static void pending_work_is_awaited_and_earlier_work_left_out(void **state) {
    (void)state;
    cl_event gate = new_gate(), event;
    spinner_launch(timed, SHORT, &gate, NULL);
    recorder run = start_recording((nbp_device_settings){0});
    current_site = 1;
    spinner_launch(timed, LONG, NULL, &event);
    pthread_t thread;
    pthread_create(&thread, NULL, open_gate_later, gate);
    stop_recording(&run);
    pthread_join(thread, NULL);
    assert_int_equal(work_at(&run, 1).count, 1);
    assert_int_equal(work_at(&run, 1).device_ns, elapsed_ns(event));
    assert_true(run.profile->device_tail_ns > 0);
    free_recording(&run);
    OK(clReleaseEvent(gate));
}

static void work_behind_a_user_event_does_not_hang_the_stop(void **state) {
    (void)state;
    cl_uint before = read_cell(plain);
    cl_event gate = new_gate();
    recorder run = start_recording((nbp_device_settings){0});
    spinner_launch(plain, SHORT, &gate, NULL);
    spinner_launch(plain, SHORT, NULL, NULL);
    stop_recording(&run);
    assert_true(has_note(run.profile, "2 OpenCL commands had not finished"));
    assert_true(has_note(run.profile, "user event"));
    free_recording(&run);
    open_gate(gate, plain);
    assert_int_equal(read_cell(plain), before + 2);
}

static void cancelled_work_fails_during_the_profile_and_after_it(void **state) {
    (void)state;
    for (int round = 0; round < 4; round++) {
        cl_command_queue queue = spinner_queue(round & UNORDERED);
        cl_event gate = new_gate(), event;
        bool is_during = round < 2;
        recorder run = start_recording((nbp_device_settings){0});
        spinner_launch(queue, SHORT, &gate, &event);
        if (is_during) {
            OK(clSetUserEventStatus(gate, -5));
        }
        stop_recording(&run);
        assert_true(has_note(run.profile, is_during ? "they failed" : "user event"));
        free_recording(&run);
        if (!is_during) {
            OK(clSetUserEventStatus(gate, -5));
        }
        assert_true((cl_int)event_number(event, CL_EVENT_COMMAND_EXECUTION_STATUS) < 0);
        OK(clReleaseEvent(event));
        OK(clReleaseEvent(gate));
        OK(clReleaseCommandQueue(queue));
    }
}

/* Unprofiled, the launch awaits nothing that is running, so PoCL has no race to lose. */
static void work_can_be_cancelled_just_after_its_launch(void **state) {
    (void)state;
    recorder run = start_recording((nbp_device_settings){0});
    for (int round = 0; round < 2000; round++) {
        cl_command_queue queue = spinner_queue(round & UNORDERED);
        cl_event gate = new_gate(), event;
        spinner_launch(queue, SHORT, &gate, &event);
        OK(clSetUserEventStatus(gate, -5));
        assert_true((cl_int)event_number(event, CL_EVENT_COMMAND_EXECUTION_STATUS) < 0);
        OK(clReleaseEvent(event));
        OK(clReleaseEvent(gate));
        OK(clReleaseCommandQueue(queue));
    }
    stop_recording(&run);
    assert_true(has_note(run.profile, "2000 OpenCL commands were not measured"));
    free_recording(&run);
}

static void what_cancelled_work_awaited_can_end_after_the_profile(void **state) {
    (void)state;
    cl_command_queue queue = spinner_queue(0);
    cl_event gates[] = {new_gate(), new_gate()}, event;
    cl_uint value;
    recorder run = start_recording((nbp_device_settings){0});
    OK(clEnqueueReadBuffer(queue, spinner_get()->cell, CL_FALSE, 0, 4, &value, 2, gates, &event));
    OK(clSetUserEventStatus(gates[0], -5));
    read_cell(timed); /* A buffer keeps the last event that used it. */
    stop_recording(&run);
    free_recording(&run);
    open_gate(gates[1], queue);
    assert_true((cl_int)event_number(event, CL_EVENT_COMMAND_EXECUTION_STATUS) < 0);
    OK(clReleaseEvent(event));
    OK(clReleaseEvent(gates[0]));
    OK(clReleaseCommandQueue(queue));
}

typedef struct {
    cl_command_queue queue;
    cl_event gate;
    cl_int status;
    cl_uint value;
} gated_call;

static void *read_behind_gate(void *argument) {
    gated_call *call = argument;
    call->status = clEnqueueReadBuffer(call->queue, spinner_get()->cell, CL_TRUE, 0, 4,
                                       &call->value, 1, &call->gate, NULL);
    return NULL;
}

static void *map_behind_gate(void *argument) {
    gated_call *call = argument;
    call->value = clEnqueueMapBuffer(call->queue, spinner_get()->cell, CL_TRUE, CL_MAP_READ, 0, 4,
                                     1, &call->gate, NULL, &call->status) != NULL;
    return NULL;
}

/* Returns once the call is blocked: its thread then sleeps, and goes on sleeping. */
static pthread_t start_gated(void *(*function)(void *), gated_call *call) {
    *call = (gated_call){.queue = spinner_queue(0), .gate = new_gate()};
    pthread_t thread;
    pthread_create(&thread, NULL, function, call);
    clockid_t clock;
    assert_int_equal(pthread_getcpuclockid(thread, &clock), 0);
    struct timespec before, after = {0};
    do {
        before = after;
        usleep(200000);
        clock_gettime(clock, &after);
    } while (!after.tv_nsec || after.tv_nsec != before.tv_nsec);
    return thread;
}

static void a_blocking_call_ends_when_its_work_is_cancelled(void **state) {
    (void)state;
    for (int is_map = 0; is_map < 2; is_map++) {
        recorder run = start_recording((nbp_device_settings){0});
        gated_call call;
        pthread_t thread = start_gated(is_map ? map_behind_gate : read_behind_gate, &call);
        OK(clSetUserEventStatus(call.gate, -5));
        pthread_join(thread, NULL);
        assert_int_equal(call.status, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        assert_int_equal(call.value, 0);
        free_recording(&run);
        OK(clReleaseEvent(call.gate));
        OK(clReleaseCommandQueue(call.queue));
    }
}

static void a_finish_waits_for_another_threads_blocking_call(void **state) {
    (void)state;
    cl_uint expected = read_cell(plain);
    recorder run = start_recording((nbp_device_settings){0});
    gated_call call;
    pthread_t thread = start_gated(read_behind_gate, &call);
    open_gate(call.gate, call.queue);
    assert_int_equal(call.value, expected);
    pthread_join(thread, NULL);
    OK(call.status);
    free_recording(&run);
    OK(clReleaseCommandQueue(call.queue));
}

static void a_rejected_call_leaves_no_wait_in_the_queue(void **state) {
    (void)state;
    cl_event gates[20];
    for (size_t at = 0; at < NBP_COUNT(gates); at++) {
        gates[at] = new_gate();
    }
    recorder run = start_recording((nbp_device_settings){0});
    cl_uint value;
    cl_mem cell = spinner_get()->cell;
    assert_int_equal(clEnqueueReadBuffer(plain, cell, CL_FALSE, 0, 64, &value, 1, gates, NULL),
                     CL_INVALID_VALUE);
    OK(clFinish(plain)); /* For ever, if the gate were in the queue. */
    cl_event event;
    OK(clEnqueueReadBuffer(plain, cell, CL_FALSE, 0, 4, &value, NBP_COUNT(gates), gates, &event));
    for (size_t at = 0; at < NBP_COUNT(gates); at++) {
        assert_int_not_equal(event_number(event, CL_EVENT_COMMAND_EXECUTION_STATUS), CL_COMPLETE);
        OK(clSetUserEventStatus(gates[at], CL_COMPLETE));
        OK(clReleaseEvent(gates[at]));
    }
    OK(clWaitForEvents(1, &event));
    OK(clReleaseEvent(event));
    free_recording(&run);
}

static void ignore_signal(int number) {
    (void)number;
}

static void *interrupt_until_stopped(void *thread) {
    for (;;) {
        usleep(20000);
        pthread_kill(*(pthread_t *)thread, SIGINT);
    }
    return NULL;
}

static void an_interrupt_ends_the_final_wait(void **state) {
    (void)state;
    cl_event gate = new_gate();
    spinner_launch(timed, SHORT, &gate, NULL);
    signal(SIGINT, ignore_signal);
    recorder run = start_recording((nbp_device_settings){0});
    spinner_launch(timed, SHORT, NULL, NULL);
    pthread_t self = pthread_self(), thread;
    pthread_create(&thread, NULL, interrupt_until_stopped, &self);
    stop_recording(&run);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    assert_true(has_note(run.profile, "interrupted"));
    free_recording(&run);
    open_gate(gate, timed);
}

static void pending_records_and_events_are_bounded(void **state) {
    (void)state;
    cl_event gate = new_gate();
    recorder run = start_recording((nbp_device_settings){.max_device_records = 4, .max_events = 3});
    current_site = 1;
    for (int at = 0; at < 10; at++) {
        spinner_launch(timed, SHORT, &gate, NULL);
    }
    open_gate(gate, timed);
    current_site = 2;
    spinner_launch(timed, SHORT, NULL, NULL);
    stop_recording(&run);
    int64_t end_ns = nbp_monotonic_ns() - run.start_ns;
    assert_int_equal(work_at(&run, 1).count, 4);
    assert_int_equal(work_at(&run, 2).count, 1);
    assert_true(has_note(run.profile, "6 opencl records were dropped"));
    assert_true(has_note(run.profile, "2 opencl events were dropped"));
    assert_int_equal(run.profile->events.count, 3);
    const nbp_event_row *event = run.profile->events.items;
    assert_in_range(event->launch_ns, 1, event->start_ns);
    assert_in_range(event->start_ns + event->duration_ns, 0, event[1].start_ns);
    assert_in_range(event[2].start_ns + event[2].duration_ns, 0, end_ns);
    assert_non_null(strstr(event->track, ", queue 1"));
    assert_string_equal(event->launch_track, "test thread");
    free_recording(&run);
}

/* Each event holds a reference to its context, as each queue and buffer does. */
static cl_uint context_references(void) {
    cl_uint count;
    spinner_time_launches(timed, 1); /* A buffer keeps the last event that used it. */
    OK(clGetContextInfo(spinner_get()->context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count,
                        NULL));
    return count;
}

static void nothing_is_left_behind(void **state) {
    (void)state;
    void **table = *(void ***)timed, *slots[NBP_CL_SLOTS_1_2];
    memcpy(slots, table, sizeof slots);
    cl_uint references = context_references();
    for (int round = 0; round < 4; round++) {
        recorder run = start_recording((nbp_device_settings){0});
        assert_memory_not_equal(slots, table, sizeof slots);
        cl_command_queue queue = spinner_queue(round);
        cl_event event;
        spinner_launch(queue, SHORT, NULL, &event);
        OK(clReleaseEvent(event));
        spinner_time_launches(queue, 100);
        if (round % 2) {
            stop_recording(&run);
        }
        free_recording(&run);
        OK(clReleaseCommandQueue(queue));
        assert_memory_equal(slots, table, sizeof slots);
    }
    /* The driver's threads drop their own references a moment after the work is done. */
    for (int attempt = 0; attempt < 500 && context_references() > references; attempt++) {
        usleep(10000);
    }
    assert_in_range(context_references(), 1, references);
}

static void a_forked_child_neither_waits_nor_measures(void **state) {
    (void)state;
    recorder run = start_recording((nbp_device_settings){0});
    current_site = 1;
    cl_event gate = new_gate();
    spinner_launch(plain, SHORT, &gate, NULL);
    usleep(50000); /* A sanitizer's malloc is not safe in a child while other threads are in it. */
    pthread_atfork(NULL, NULL, nbp_devices_after_fork);
    pid_t child = fork();
    if (!child) {
        stop_recording(&run);
        bool measured = run.totals->measured || run.profile->notes.count;
        free_recording(&run);
        run = start_recording((nbp_device_settings){0});
        stop_recording(&run);
        _exit(measured || run.profile->notes.count);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    open_gate(gate, plain);
    stop_recording(&run);
    assert_int_equal(work_at(&run, 1).count, 1);
    free_recording(&run);
}

static void launch_from_a_callback(void) {
    cl_command_queue queue = spinner_queue(0);
    spinner_launch(queue, SHORT, NULL, NULL);
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
    OK(clReleaseCommandQueue(queue));
}

static void a_callback_that_our_poll_runs_can_call_opencl(void **state) {
    (void)state;
    recorder run = start_recording((nbp_device_settings){0});
    current_site = 1;
    due_callback = launch_from_a_callback;
    int64_t count = 0;
    for (; due_callback; count++) {
        spinner_launch(timed, SHORT, NULL, NULL);
    }
    due_callback = launch_from_a_callback; /* for the final wait */
    stop_recording(&run);
    assert_true(!due_callback);
    assert_int_equal(work_at(&run, 1).count, count);
    assert_true(has_note(run.profile, "1 OpenCL commands were not measured"));
    free_recording(&run);
}

static void a_snapshot_has_the_finished_work_and_takes_none_from_the_result(void **state) {
    (void)state;
    recorder run = start_recording((nbp_device_settings){0});
    spinner_launch(timed, SHORT, NULL, NULL);
    clFinish(timed);
    nbp_profile *snapshot = nbp_profile_new(NULL);
    run.totals = nbp_devices_publish(run.devices, run.start_ns, snapshot);
    assert_int_equal(work_at(&run, current_site).count, 1);
    nbp_profile_destroy(&snapshot);
    spinner_launch(timed, SHORT, NULL, NULL);
    stop_recording(&run);
    assert_int_equal(work_at(&run, current_site).count, 2);
    free_recording(&run);
}

int main(void) {
    alarm(200); /* Several of these fail by hanging. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_goes_to_the_launch_and_the_wait_to_the_finish),
        cmocka_unit_test(transfers_are_named_on_every_kind_of_queue),
        cmocka_unit_test(a_queue_without_profiling_behaves_as_before),
        cmocka_unit_test(a_blocking_calls_event_is_complete),
        cmocka_unit_test(an_unordered_queue_stays_unordered),
        cmocka_unit_test(errors_are_the_drivers_own),
        cmocka_unit_test(each_thread_has_its_own_site),
        cmocka_unit_test(recordings_come_and_go_under_a_busy_thread),
        cmocka_unit_test(pending_work_is_awaited_and_earlier_work_left_out),
        cmocka_unit_test(work_behind_a_user_event_does_not_hang_the_stop),
        cmocka_unit_test(cancelled_work_fails_during_the_profile_and_after_it),
        cmocka_unit_test(work_can_be_cancelled_just_after_its_launch),
        cmocka_unit_test(what_cancelled_work_awaited_can_end_after_the_profile),
        cmocka_unit_test(a_blocking_call_ends_when_its_work_is_cancelled),
        cmocka_unit_test(a_finish_waits_for_another_threads_blocking_call),
        cmocka_unit_test(a_rejected_call_leaves_no_wait_in_the_queue),
        cmocka_unit_test(an_interrupt_ends_the_final_wait),
        cmocka_unit_test(pending_records_and_events_are_bounded),
        cmocka_unit_test(nothing_is_left_behind),
        cmocka_unit_test(a_forked_child_neither_waits_nor_measures),
        cmocka_unit_test(a_callback_that_our_poll_runs_can_call_opencl),
        cmocka_unit_test(a_snapshot_has_the_finished_work_and_takes_none_from_the_result),
    };
    return cmocka_run_group_tests(tests, make_queues, NULL);
}
