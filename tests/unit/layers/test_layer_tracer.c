/* A scripted thread, with a clock of one tick a nanosecond, gives exact figures. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tracer/layers/layer_rows.h"
#include "tracer/recording/site.h"

static nbp_layer_tracer *tracer;
static nbp_walker walker;
static nbp_profile *profile;
static nbp_device_totals devices;
static int64_t argument;
static const char module, task, outer, inner;

static int set_up(void **state) {
    (void)state;
    tracer = nbp_layer_tracer_new(10);
    profile = nbp_profile_new(NULL);
    walker = (nbp_walker){.next_node = {1, 50}};
    devices = (nbp_device_totals){0};
    argument = 0;
    nbp_walker_begin(&walker);
    return !tracer || !profile;
}

static int tear_down(void **state) {
    (void)state;
    nbp_layer_tracer_destroy(&tracer);
    nbp_profile_destroy(&profile);
    nbp_array_free(&walker.scopes);
    nbp_array_free(&devices.work);
    return 0;
}

static void add_argument(nbp_label *label, const nbp_op *op, bool with_numbers) {
    (void)op;
    nbp_label_add(label, with_numbers ? "(" : "(int");
    if (with_numbers) {
        nbp_label_add_integer(label, argument);
    }
    nbp_label_add(label, ")");
}

static nbp_walker *at(int64_t ticks) {
    walker.now_ticks = ticks;
    return &walker;
}

static uint32_t enter_new_layer(int64_t ticks, const char *name, uint32_t parent) {
    uint32_t layer = nbp_layer_table_add(&tracer->table, (nbp_layer){name, name, .parent = parent});
    nbp_layer_tracer_enter_layer(tracer, at(ticks), &module, layer);
    return layer;
}

static void enter_op(int64_t ticks, const char *name, const void *record) {
    nbp_layer_tracer_enter_op(tracer, at(ticks), &(nbp_op){name, add_argument, record});
}

static void leave(int64_t ticks, const void *token) {
    nbp_layer_tracer_leave(tracer, at(ticks), token);
}

static void run_node(int64_t ticks, int64_t duration_ticks, int64_t number) {
    nbp_layer_tracer_enter_task(tracer, at(ticks), &task);
    nbp_layer_tracer_enter_node(tracer, at(ticks), &(nbp_op){"Node", add_argument, &outer},
                                (nbp_node){1, number});
    leave(ticks + 1, &outer);
    leave(ticks + duration_ticks, &task);
}

static void fill(void) {
    assert_true(
        nbp_layer_rows_fill(profile, tracer, &(nbp_layer_outcome){&devices, 1, .has_ops = true}));
}

static void a_layer_has_its_children_and_an_op_only_its_own_time(void **state) {
    (void)state;
    enter_new_layer(110, "child", enter_new_layer(100, "root", NBP_OUTSIDE));
    enter_op(120, "linear", &outer);
    enter_op(125, "addmm", &inner);
    walker.probe_ticks += 7;
    leave(172, &inner);
    leave(173, &outer);
    leave(180, &module);
    leave(200, &module);
    fill();
    assert_int_equal(profile->layers.count, 2);
    assert_int_equal(profile->layers.items[0].host_ns, 93);
    assert_int_equal(profile->layers.items[1].host_ns, 63);
    assert_true(profile->layers.items[1].device_ns == NBP_NONE);
    assert_int_equal(profile->layer_ops.items[0].host_ns, 6);
    assert_int_equal(profile->layer_ops.items[1].host_ns, 40);
    assert_string_equal(profile->layer_ops.items[1].stack, "linear(0)");
    assert_int_equal(profile->events.items[1].start_ns, 110);
    assert_int_equal(profile->events.items[1].duration_ns, 70);
}

static void a_node_goes_to_the_layer_that_made_it(void **state) {
    (void)state;
    uint32_t root = enter_new_layer(0, "root", NBP_OUTSIDE);
    walker.next_node.number++;
    enter_new_layer(0, "child", root);
    walker.next_node.number++;
    leave(0, &module);
    leave(0, &module);
    run_node(100, 20, 51);
    run_node(200, 3, -1);
    run_node(300, 40, 50);
    assert_false(tracer->has_orphans);
    run_node(400, 5, 49);
    assert_true(tracer->has_orphans);
    fill();
    assert_int_equal(profile->layers.items[0].backward_host_ns, 63);
    assert_int_equal(profile->layers.items[1].backward_host_ns, 23);
    assert_int_equal(profile->layers.items[2].backward_host_ns, 5);
}

static void a_forgotten_node_is_not_given_to_a_newer_layer(void **state) {
    (void)state;
    uint32_t layer = 0;
    nbp_node_owners_set(&tracer->owners, (nbp_node){1, 0}, 2, 7);
    nbp_node_owners_set(&tracer->owners, (nbp_node){1, 2}, NBP_REMEMBERED_NODES + 1, 8);
    assert_false(nbp_node_owners_get(&tracer->owners, (nbp_node){1, 0}, &layer));
    assert_false(nbp_node_owners_get(&tracer->owners, (nbp_node){2, 1}, &layer));
    assert_true(nbp_node_owners_get(&tracer->owners, (nbp_node){1, 1}, &layer));
    assert_int_equal(layer, 7);
}

static void an_op_and_its_only_overload_are_one_call(void **state) {
    (void)state;
    enter_op(0, "div", &outer);
    argument = 1;
    enter_op(2, "div", &inner);
    devices.measured = true;
    for (int count = 0; count < 3; count++) {
        nbp_device_work *work = nbp_array_push(&devices.work);
        *work = (nbp_device_work){nbp_site_of(count, 0, nbp_walker_account(&walker)),
                                  nbp_profile_keep(profile, count ? "divide" : "divide_fast"),
                                  .device_ns = 100};
    }
    leave(8, &inner);
    leave(9, &outer);
    fill();
    assert_int_equal(profile->layer_ops.count, 1);
    const nbp_layer_op_row *op = profile->layer_ops.items;
    assert_int_equal(op->calls, 1);
    assert_int_equal(op->host_ns, 9);
    assert_int_equal(op->device_ns, 300);
    assert_string_equal(op->kernels, "divide_fast\ndivide");
}

static void records_may_end_out_of_order_or_never_have_begun(void **state) {
    (void)state;
    leave(0, &module);
    enter_op(0, "early", &outer);
    enter_new_layer(1, "root", NBP_OUTSIDE);
    leave(2, &outer);
    leave(11, &module);
    fill();
    assert_int_equal(walker.scopes.count, 0);
    assert_int_equal(profile->layers.items[0].host_ns, 10);
}

static void the_table_is_bounded_and_loses_no_time(void **state) {
    (void)state;
    enter_new_layer(0, "root", NBP_OUTSIDE);
    for (int64_t count = 0; count < NBP_MOST_ACCOUNTS + 10; count++) {
        nbp_label name;
        nbp_label_set(&name, "step ");
        nbp_label_add_integer(&name, count);
        enter_op(count, name.text, &outer);
        leave(count + 1, &outer);
    }
    leave(NBP_MOST_ACCOUNTS + 10, &module);
    assert_int_equal(tracer->table.accounts.count, NBP_MOST_ACCOUNTS);
    assert_true(tracer->table.is_full);
    fill();
    assert_int_equal(profile->layers.items[0].host_ns, NBP_MOST_ACCOUNTS + 10);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_layer_has_its_children_and_an_op_only_its_own_time),
        TEST(a_node_goes_to_the_layer_that_made_it),
        TEST(a_forgotten_node_is_not_given_to_a_newer_layer),
        TEST(an_op_and_its_only_overload_are_one_call),
        TEST(records_may_end_out_of_order_or_never_have_begun),
        TEST(the_table_is_bounded_and_loses_no_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
