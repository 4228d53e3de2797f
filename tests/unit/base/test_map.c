/* Removing from a map leaves every other entry where a search finds it. */
#include "base/map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void it_agrees_with_an_array_through_puts_and_removals(void **state) {
    (void)state;
    enum {
        KEYS = 120
    };
    nbp_map map = {0};
    uint64_t expected[KEYS] = {0};
    unsigned seed = 1;
    for (uint64_t step = 1; step < 5000; step++) {
        uint64_t key = (uint64_t)rand_r(&seed) % KEYS;
        if (rand_r(&seed) % 2) {
            assert_true(nbp_map_put(&map, key * key * key, expected[key] = step));
        } else {
            assert_int_equal(nbp_map_remove(&map, key * key * key), expected[key]);
            expected[key] = 0;
        }
        size_t count = 0;
        for (key = 0; key < KEYS; key++) {
            assert_int_equal(nbp_map_get(&map, key * key * key), expected[key]);
            count += expected[key] != 0;
        }
        assert_int_equal(map.count, count);
    }
    nbp_map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_an_array_through_puts_and_removals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
