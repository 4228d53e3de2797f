#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <zmq.h>

#include "kernel/publisher.h"

enum {
    MESSAGE_COUNT = 5000
};

typedef struct {
    void *context, *subscriber;
    nbp_session session;
    nbp_channel *iopub;
    nbp_publisher *publisher;
} rig;

/* Returns the first bytes of the message's first frame. */
static int receive(const rig *it) {
    int first = 0, more = 1;
    size_t size_bytes = sizeof more;
    assert_true(zmq_recv(it->subscriber, &first, sizeof first, 0) >= 0);
    while (zmq_getsockopt(it->subscriber, ZMQ_RCVMORE, &more, &size_bytes) == 0 && more) {
        zmq_recv(it->subscriber, &more, 0, 0);
    }
    return first;
}

static void set_up(rig *it, int stall_ms) {
    nbp_connection connection = {.endpoints[NBP_IOPUB] = "inproc://iopub"};
    *it = (rig){.context = zmq_ctx_new()};
    assert_true(nbp_session_open(&it->session, &connection, NULL));
    it->iopub = nbp_channel_new(it->context, &connection, NBP_IOPUB, NULL);
    it->publisher = nbp_publisher_new(it->iopub, &it->session, stall_ms, NULL);
    it->subscriber = zmq_socket(it->context, ZMQ_SUB);
    zmq_setsockopt(it->subscriber, ZMQ_RCVHWM, &(int){4}, sizeof(int));
    zmq_setsockopt(it->subscriber, ZMQ_RCVTIMEO, &(int){20000}, sizeof(int));
    zmq_setsockopt(it->subscriber, ZMQ_SUBSCRIBE, "", 0);
    zmq_connect(it->subscriber, connection.endpoints[NBP_IOPUB]);
    receive(it); /* the welcome */
}

static void tear_down(rig *it) {
    zmq_close(it->subscriber);
    nbp_publisher_destroy(&it->publisher);
    nbp_channel_destroy(&it->iopub);
    nbp_signer_destroy(&it->session.signer);
    zmq_ctx_term(it->context);
}

static void publish(const rig *it, int number, nbp_urgency urgency) {
    static const char body[10000];
    nbp_frames frames = {0};
    nbp_frames_copy(&frames, (const char *)&number, sizeof number);
    nbp_frames_copy(&frames, body, sizeof body);
    nbp_publisher_send(it->publisher, &frames, urgency);
}

static void output_is_sent_on_demand(void **state) {
    (void)state;
    rig it;
    set_up(&it, 60000);
    publish(&it, 1, NBP_SOON);
    publish(&it, 2, NBP_SOON_OUTPUT);
    nbp_publisher_send_output(it.publisher);
    assert_int_equal(zmq_poll(&(zmq_pollitem_t){it.subscriber, .events = ZMQ_POLLIN}, 1, 0), 1);
    assert_int_equal(receive(&it), 1);
    assert_int_equal(receive(&it), 2);
    tear_down(&it);
}

static void holds_everything_for_a_reader(void **state) {
    (void)state;
    rig it;
    set_up(&it, 60000);
    publish(&it, -1, NBP_SOON);
    assert_int_equal(receive(&it), -1);
    for (int number = 0; number < MESSAGE_COUNT; number++) {
        publish(&it, number, number % 3 ? NBP_NOW : NBP_SOON);
    }
    assert_false(nbp_publisher_wait(it.publisher, 20));
    for (int number = 0; number < MESSAGE_COUNT; number++) {
        assert_int_equal(receive(&it), number);
    }
    assert_true(nbp_publisher_wait(it.publisher, 0));
    tear_down(&it);
}

static void stalled_reader_is_served_again_when_it_reads(void **state) {
    (void)state;
    rig it;
    set_up(&it, 50);
    for (int number = 0; number < MESSAGE_COUNT; number++) {
        publish(&it, number, NBP_NOW);
    }
    assert_true(nbp_publisher_wait(it.publisher, 20000));
    int received_count = 0;
    do {
        publish(&it, -1, NBP_NOW);
    } while (receive(&it) != -1 && ++received_count);
    assert_in_range(received_count, 1, MESSAGE_COUNT / 2);
    tear_down(&it);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_is_sent_on_demand), cmocka_unit_test(holds_everything_for_a_reader),
        cmocka_unit_test(stalled_reader_is_served_again_when_it_reads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
