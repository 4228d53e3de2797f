/* Finding the dispatch tables of a vendor that no installed driver is like. */
#include "recorder.h"

#include "tracer/device/opencl/vendors.h"

void set_loader_table(void **table);

static void *loader_table[NBP_CL_SLOTS_2_0];
static size_t found_slot_count;

static void remember(void **table, size_t slot_count) {
    found_slot_count = table == loader_table ? slot_count : found_slot_count;
}

static void a_vendor_with_an_empty_table_is_found_through_its_loader(void **state) {
    (void)state;
    nbp_cl_find_tables(remember);
    assert_int_equal(found_slot_count, 0);
    set_loader_table(loader_table);
    nbp_cl_find_tables(remember);
    assert_int_equal(found_slot_count, NBP_CL_SLOTS_2_0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vendor_with_an_empty_table_is_found_through_its_loader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
