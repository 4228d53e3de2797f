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

static void enter_region(int64_t ticks, const char *label, const void *record) {
    nbp_layer_tracer_enter_region(tracer, at(ticks), record, label);
}

static void assert_row(size_t index, const char *path, int64_t parent, int64_t calls,
                       int64_t host_ns) {
    const nbp_layer_row *row = &profile->layers.items[index];
    assert_string_equal(row->path, path);
    assert_int_equal(row->parent, parent);
    assert_int_equal(row->calls, calls);
    assert_int_equal(row->host_ns, host_ns);
}

static void a_region_has_its_modules_and_leaves_them_their_backward_time(void **state) {
    (void)state;
    enter_region(0, "load", &outer);
    leave(7, &outer);
    enter_region(10, "train", &outer);
    enter_new_layer(12, "root", NBP_OUTSIDE);
    walker.next_node.number++;
    enter_region(13, "part", &inner);
    leave(18, &inner);
    leave(22, &module);
    leave(30, &outer);
    enter_region(100, "back", &inner);
    run_node(101, 20, 50);
    leave(123, &inner);
    fill();
    assert_int_equal(profile->layers.count, 5);
    assert_row(0, "[train]", NBP_NONE, 1, 20);
    assert_row(1, "root", 0, 1, 10);
    assert_row(2, "[load]", NBP_NONE, 1, 7);
    assert_row(3, "root.[part]", 1, 1, 5);
    assert_row(4, "[back]", NBP_NONE, 1, 3);
    assert_int_equal(profile->layers.items[1].backward_host_ns, 20);
    assert_int_equal(profile->layers.items[4].backward_host_ns, 0);
}

static void labels_with_a_counter_share_a_row(void **state) {
    (void)state;
    uint32_t root = nbp_layer_table_add(&tracer->table, (nbp_layer){"root", .path = "root"});
    for (int64_t step = 0; step < 1000; step++) {
        nbp_label label;
        nbp_label_set(&label, "step ");
        nbp_label_add_integer(&label, step);
        enter_region(10 * step, label.text, &outer);
        nbp_layer_tracer_enter_layer(tracer, at(10 * step + 1), &module, root);
        leave(10 * step + 3, &module);
        leave(10 * step + 5, &outer);
    }
    assert_int_equal(tracer->table.branches.count, 1 + 2 * (NBP_LABELS_PER_PATTERN + 1));
    fill();
    assert_int_equal(profile->layers.count, 2);
    assert_row(0, "[step *]", NBP_NONE, 1000, 5000);
    assert_row(1, "root", 0, 1000, 2000);
}

static void labels_without_end_are_bounded_and_lose_no_time(void **state) {
    (void)state;
    for (int64_t at = 0; at < 2000; at++) {
        char label[] = {(char)('a' + at % 26), (char)('a' + at / 26 % 26), (char)('a' + at / 676),
                        0};
        enter_region(at, label, &outer);
        leave(at + 1, &outer);
    }
    fill();
    assert_int_equal(profile->layers.count, NBP_MOST_REGIONS + 1);
    assert_row(NBP_MOST_REGIONS, "[(other regions)]", NBP_NONE, 2000 - NBP_MOST_REGIONS,
               2000 - NBP_MOST_REGIONS);
}

static void a_region_ends_with_its_module_or_on_another_thread(void **state) {
    (void)state;
    enter_new_layer(0, "root", NBP_OUTSIDE);
    enter_region(1, "left open", &outer);
    leave(5, &module);
    assert_int_equal(walker.scopes.count, 0);
    leave(50, &outer);

    enter_region(100, "handed over", &outer);
    enter_op(101, "add", &inner);
    leave(103, &inner);
    nbp_layer_tracer_leave(tracer, &(nbp_walker){.thread_id = 2}, &outer);
    leave(900, NULL);
    assert_int_equal(walker.scopes.count + tracer->open_regions.count, 0);
    fill();
    assert_row(1, "root.[left open]", 0, 1, 4);
    assert_row(2, "[handed over]", NBP_NONE, 1, 3);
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
        TEST(a_region_has_its_modules_and_leaves_them_their_backward_time),
        TEST(labels_with_a_counter_share_a_row),
        TEST(labels_without_end_are_bounded_and_lose_no_time),
        TEST(a_region_ends_with_its_module_or_on_another_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
