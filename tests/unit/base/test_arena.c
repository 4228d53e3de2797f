#include "base/array.h"
#include "base/names.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static void containers_grow_across_chunks(void **state) {
    (void)state;
    nbp_arena arena = {0};
    NBP_ARRAY(const char *) kept = {.arena = &arena};
    nbp_names names = {.by_hash.arena = &arena};
    char name[16];
    for (int pass = 0; pass < 2; pass++) {
        for (int at = 0; at < 100000; at++) {
            snprintf(name, sizeof name, "%d", at);
            if (pass == 0) {
                *nbp_array_push(&kept) = nbp_names_keep(&names, name);
            }
            assert_string_equal(kept.items[at], name);
            assert_ptr_equal(kept.items[at], nbp_names_keep(&names, name));
        }
    }
    nbp_arena_free(&arena);
}

static void an_unshared_array_no_longer_follows_its_original(void **state) {
    (void)state;
    nbp_arena arena = {0};
    NBP_ARRAY(int) original = {0}, copy;
    *nbp_array_push(&original) = 1;
    copy = original;
    assert_true(nbp_array_unshare(&copy, &arena));
    original.items[0] = 2;
    nbp_array_free(&original);
    *nbp_array_push(&copy) = 3;
    assert_memory_equal(copy.items, ((int[]){1, 3}), 2 * sizeof(int));
    nbp_arena_free(&arena);
}

static void a_size_that_overflows_is_refused(void **state) {
    (void)state;
    nbp_arena arena = {0};
    assert_null(nbp_arena_allocate(&arena, SIZE_MAX / 2, 4));
    assert_null(nbp_arena_allocate(&arena, SIZE_MAX, 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(containers_grow_across_chunks),
        cmocka_unit_test(an_unshared_array_no_longer_follows_its_original),
        cmocka_unit_test(a_size_that_overflows_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
