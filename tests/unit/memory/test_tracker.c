/* The tracker and its ledger, on made-up addresses. */
#include "tracer/memory/tracker.h"

#include "tracer/memory/memory_rows.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define ADDRESS(number) ((const void *)((uintptr_t)(number)*48 + 16))

enum {
    LARGE = 100000
};

static nbp_memory_ledger ledger;
static int64_t now_ns;

static nbp_site no_site(void *context) {
    (void)context;
    return 0;
}

static int64_t elapsed_ns(void *context) {
    (void)context;
    return now_ns;
}

static int set_up(void **state) {
    (void)state;
    now_ns = 0;
    bool ok = nbp_memory_ledger_init(&ledger, (nbp_memory_host){no_site, .elapsed_ns = elapsed_ns});
    nbp_tracker_open(&ledger);
    return !ok;
}

static int tear_down(void **state) {
    (void)state;
    nbp_tracker_close();
    nbp_memory_ledger_free(&ledger);
    return 0;
}

static int64_t held_bytes(void) {
    return ledger.holdings.whole.held_bytes[NBP_ON_HOST];
}

static void the_table_follows_the_live_blocks(void **state) {
    (void)state;
    const size_t count = 50021; /* a prime, so that each stride visits all */
    for (size_t at = 0; at < count; at++) {
        nbp_track(ADDRESS(at), LARGE);
    }
    assert_int_equal(held_bytes(), count * LARGE);
    size_t capacity = ledger.blocks[NBP_ON_HOST].capacity;
    for (size_t at = 0; at < count; at++) {
        assert_true(nbp_untrack(ADDRESS(at * 7919 % count), 0));
    }
    assert_int_equal(held_bytes(), 0);
    assert_true(ledger.blocks[NBP_ON_HOST].capacity < capacity / 16);
}

static void past_the_bound_a_note_counts_the_rest(void **state) {
    (void)state;
    ledger.blocks[NBP_ON_HOST].most = 10;
    for (size_t at = 0; at < 30; at++) {
        nbp_track(ADDRESS(at), LARGE);
    }
    nbp_profile *profile = nbp_profile_new(NULL);
    assert_true(nbp_memory_rows_fill(profile, &ledger, NULL, &(nbp_resident_run){0}));
    assert_int_equal(profile->peak_bytes, 10 * LARGE);
    assert_non_null(strstr(profile->notes.items[0], "so 2 MB count as allocated"));
    nbp_profile_destroy(&profile);
}

static void a_long_history_keeps_its_size_and_its_peak(void **state) {
    (void)state;
    for (size_t at = 0; at < 100000; at++) {
        now_ns += 1000000;
        nbp_track(ADDRESS(0), at == 777 ? 5 * LARGE : LARGE);
        nbp_untrack(ADDRESS(0), 0);
    }
    const nbp_history *history = &ledger.history;
    assert_in_range(history->count, NBP_MOST_PERIODS / 2, NBP_MOST_PERIODS);
    for (size_t at = 0; at < history->count; at++) {
        bool has_peak = (int64_t)at == 778000000 / history->period_ns;
        assert_int_equal(history->periods[at].high_bytes, has_peak ? 5 * LARGE : LARGE);
    }
}

static void samples_stand_for_all_small_blocks(void **state) {
    (void)state;
    int64_t total_bytes = 0;
    for (size_t at = 0; at < 100000; at++) {
        size_t size_bytes = at * 31 % NBP_LARGE_BLOCK_BYTES;
        total_bytes += (int64_t)size_bytes;
        if (nbp_picks(size_bytes)) {
            nbp_track(ADDRESS(at), size_bytes);
        }
    }
    assert_in_range(held_bytes(), total_bytes - NBP_LARGE_BLOCK_BYTES,
                    total_bytes + NBP_LARGE_BLOCK_BYTES);
}

static void one_unmapping_can_cut_several_mappings(void **state) {
    (void)state;
    const size_t mib = 1 << 20;
    for (size_t at = 1; at <= 3; at++) {
        nbp_track_mapping((void *)(at * 4 * mib), 4 * mib, (nbp_unmapped){0});
    }
    assert_int_equal(nbp_untrack_mapping((void *)(7 * mib), 6 * mib).tracked_bytes, 6 * mib);
    assert_int_equal(nbp_untrack_mapping((void *)(5 * mib), mib).tracked_bytes, mib);
    assert_int_equal(held_bytes(), 5 * mib);
    assert_int_equal(nbp_untrack_mapping(NULL, 100 * mib).tracked_bytes, 5 * mib);
    assert_int_equal(ledger.mappings.count, 0);
}

static void *churn(void *first) {
    for (size_t at = (size_t)first; at < 20000; at += 4) {
        nbp_track(ADDRESS(at), LARGE);
        nbp_resize resize = nbp_resize_begin(ADDRESS(at), 0);
        nbp_resize_end(&resize, ADDRESS(at + 20000), at % 3 ? 2 * LARGE : 100);
        nbp_untrack(ADDRESS(at + 20000), 0);
    }
    return NULL;
}

static void threads_leave_nothing_behind(void **state) {
    (void)state;
    pthread_t threads[4];
    for (size_t at = 0; at < NBP_COUNT(threads); at++) {
        pthread_create(&threads[at], NULL, churn, (void *)at);
    }
    for (size_t at = 0; at < NBP_COUNT(threads); at++) {
        pthread_join(threads[at], NULL);
    }
    assert_int_equal(held_bytes(), 0);
    assert_in_range(ledger.holdings.whole.peak_bytes[NBP_ON_HOST], 2 * LARGE, 8 * LARGE);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_table_follows_the_live_blocks),
        TEST(past_the_bound_a_note_counts_the_rest),
        TEST(a_long_history_keeps_its_size_and_its_peak),
        TEST(samples_stand_for_all_small_blocks),
        TEST(one_unmapping_can_cut_several_mappings),
        TEST(threads_leave_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
