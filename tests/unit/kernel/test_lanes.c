#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>

#include "kernel/lanes.h"
#include "kernel/wake.h"

static void closed_subshell_finishes_what_it_has(void **state) {
    (void)state;
    nbp_lanes lanes = {.lock = PTHREAD_MUTEX_INITIALIZER};
    nbp_message *request = nbp_message_from_header("{}", 2, NULL);
    assert_true(nbp_lanes_add(&lanes, "a", true, NULL));
    nbp_lane *lane = nbp_lanes_claim(&lanes);
    assert_null(nbp_lanes_claim(&lanes));
    assert_false(nbp_wake_wait(nbp_lane_descriptor(lane), 0));
    assert_true(nbp_lanes_post(&lanes, "a", true, request));
    assert_true(nbp_wake_wait(nbp_lane_descriptor(lane), 0));

    assert_true(nbp_lanes_close_subshell(&lanes, "a"));
    assert_false(nbp_lanes_post(&lanes, "a", true, request));
    assert_false(nbp_lane_has_ended(lane));
    nbp_message *taken = nbp_lane_take(lane);
    assert_ptr_equal(taken, request);
    assert_true(nbp_lane_has_ended(lane));
    assert_true(nbp_wake_wait(nbp_lane_descriptor(lane), 0));

    nbp_message_release(&taken);
    nbp_message_release(&request);
    nbp_lane_destroy(&lane);
    assert_null(lanes.first);
}

static void post(nbp_lanes *lanes, const char *type) {
    nbp_message *message = nbp_message_from_header("{}", 2, NULL);
    message->type = type;
    assert_true(nbp_lanes_post(lanes, "a", false, message));
    nbp_message_release(&message);
}

static void expect(nbp_message *taken, const char *type) {
    assert_non_null(taken);
    assert_string_equal(taken->type, type);
    nbp_message_release(&taken);
}

static void comms_pass_the_requests_that_wait(void **state) {
    (void)state;
    nbp_lanes lanes = {.lock = PTHREAD_MUTEX_INITIALIZER};
    assert_true(nbp_lanes_add(&lanes, "a", false, NULL));
    nbp_lane *lane = nbp_lanes_claim(&lanes);
    int descriptor = nbp_lane_descriptor(lane);
    post(&lanes, "execute_request");
    assert_null(nbp_lane_take_comm(lane, false));
    assert_true(nbp_wake_wait(descriptor, 0));
    assert_null(nbp_lane_take_comm(lane, true));
    assert_false(nbp_wake_wait(descriptor, 0));
    post(&lanes, "comm_open");
    assert_true(nbp_wake_wait(descriptor, 0));
    expect(nbp_lane_take_comm(lane, true), "comm_open");
    post(&lanes, "comm_info_request");
    assert_null(nbp_lane_take_comm(lane, true));

    nbp_lane_unmute(lane);
    assert_true(nbp_wake_wait(descriptor, 0));
    expect(nbp_lane_take(lane), "execute_request");
    expect(nbp_lane_take(lane), "comm_info_request");

    post(&lanes, "comm_close");
    expect(nbp_lane_take_comm(lane, true), "comm_close");
    assert_null(nbp_lane_take(lane));
    assert_false(nbp_wake_wait(descriptor, 0));
    nbp_lane_destroy(&lane);
}

static void subshells_are_limited(void **state) {
    (void)state;
    nbp_lanes lanes = {.lock = PTHREAD_MUTEX_INITIALIZER};
    for (int count = 0; count <= NBP_MAX_SUBSHELLS; count++) {
        char name[16];
        snprintf(name, sizeof name, "%d", count);
        assert_int_equal(nbp_lanes_add(&lanes, name, true, NULL), count < NBP_MAX_SUBSHELLS);
    }
    assert_true(nbp_lanes_close_subshell(&lanes, "7"));
    assert_true(nbp_lanes_add(&lanes, "another", true, NULL));
    for (nbp_lane *lane; (lane = nbp_lanes_claim(&lanes));) {
        nbp_lane_destroy(&lane);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(closed_subshell_finishes_what_it_has),
                                       cmocka_unit_test(comms_pass_the_requests_that_wait),
                                       cmocka_unit_test(subshells_are_limited)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
