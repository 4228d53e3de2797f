/* The plain bookkeeping: busy time, the ledger, routed calls and CUDA's tables. */
#include "recorder.h"

#include "tracer/device/busy.h"
#include "tracer/device/cuda/functions.h"
#include "tracer/device/cuda/origins.h"
#include "tracer/device/rapids/dispatches.h"

#include <stdio.h>
#include <string.h>

static void busy_time_counts_overlaps_once(void **state) {
    (void)state;
    nbp_busy busy = {0};
    const int64_t spans[][2] = {{50, 60}, {0, 10}, {5, 20}, {6, 7}, {20, 21}, {30, 30}};
    for (size_t at = 0; at < NBP_COUNT(spans); at++) {
        assert_true(nbp_busy_add(&busy, spans[at][0], spans[at][1]));
    }
    assert_int_equal(nbp_busy_total_ns(&busy), 31);
    nbp_busy_free(&busy);
}

static void busy_time_stays_exact_in_bounded_memory(void **state) {
    (void)state;
    const int64_t count = 500000;
    nbp_busy busy = {0};
    for (int64_t at = 0; at < count; at++) {
        nbp_busy_add(&busy, at * 10 + 2, at * 10 + 5);
        nbp_busy_add(&busy, at * 10, at * 10 + 3);
    }
    assert_in_range(busy.blocks.capacity, 1, 1 << 16);
    assert_int_equal(nbp_busy_total_ns(&busy), count * 5);
    /* One kernel that ran beside all the others is reported last. */
    nbp_busy_add(&busy, -1, count * 10);
    assert_int_equal(nbp_busy_total_ns(&busy), count * 10 + 1);
    nbp_busy_free(&busy);
}

static void the_ledger_keeps_sites_names_and_devices_apart(void **state) {
    (void)state;
    nbp_ledger *ledger = nbp_ledger_new("test", "lane", test_host, 1);
    nbp_ledger_device *twins[] = {nbp_ledger_add_device(ledger, 1, "GPU"),
                                  nbp_ledger_add_device(ledger, 2, "GPU")};
    nbp_ledger_add_device(ledger, 3, "idle");
    nbp_ledger_align(twins[0], 1000, 90);
    nbp_ledger_align(twins[0], 1000, 95);
    for (int64_t at = 0; at < 16; at++) {
        nbp_ledger_add_span(ledger, &(nbp_span){.launch = {at % 2, "main", 1000},
                                                .name = nbp_ledger_keep(ledger, at & 2 ? "a" : "b"),
                                                .device = twins[at / 4 % 2],
                                                .start_ns = 100 + at,
                                                .end_ns = 103 + at,
                                                .queue = 5});
    }
    nbp_device_totals totals = {0};
    nbp_profile *profile = nbp_profile_new(NULL);
    nbp_ledger_publish(ledger, 900, &totals, profile);
    nbp_ledger_destroy(&ledger);
    assert_int_equal(totals.work.count, 8);
    assert_int_equal(totals.work.items[7].count, 2);
    assert_int_equal(totals.work.items[7].device_ns, 6);
    assert_string_equal(totals.work.items[7].device, "GPU #2");
    assert_int_equal(profile->devices.count, 2);
    assert_int_equal(profile->devices.items[0].busy_ns, 12);
    assert_string_equal(profile->events.items[0].track, "GPU, lane 5");
    assert_int_equal(profile->events.items[0].launch_ns, 100);
    assert_int_equal(profile->events.items[0].start_ns, 110);
    nbp_array_free(&totals.work);
    nbp_profile_destroy(&profile);
}

static nbp_profile *publish(nbp_dispatches *dispatches) {
    nbp_profile *profile = nbp_profile_new(NULL);
    nbp_profile_add(profile, lines);
    nbp_dispatches_publish(dispatches, profile);
    nbp_dispatches_free(dispatches);
    return profile;
}

static void a_line_counts_nested_routed_calls_once(void **state) {
    (void)state;
    nbp_dispatches dispatches = {0};
    nbp_dispatches_add(&dispatches, &(nbp_dispatch){"before", NULL, true, 1, 0, 90, 7});
    nbp_dispatches_add(&dispatches, &(nbp_dispatch){"aside", NULL, true, 2, NBP_NONE, 150, 40});
    for (int64_t at = 0; at < 10000; at++) {
        nbp_dispatches_add(&dispatches,
                           &(nbp_dispatch){"inner", NULL, true, 1, 0, 110 + at * 5, 3});
    }
    nbp_dispatches_add(&dispatches, &(nbp_dispatch){"outer", "why", false, 1, 0, 100100, 100000});
    nbp_profile *profile = publish(&dispatches);
    assert_int_equal(profile->dispatches.items[2].accelerated_calls, 10000);
    assert_int_equal(profile->dispatches.items[3].fallback_ns, 100000);
    assert_int_equal(profile->line_dispatches.count, 1);
    assert_int_equal(profile->line_dispatches.items[0].accelerated_ns, 30007);
    assert_in_range(profile->line_dispatches.items[0].fallback_ns, 70000 - 7, 70000);
    nbp_profile_destroy(&profile);
}

static void reasons_are_bounded(void **state) {
    (void)state;
    nbp_dispatches dispatches = {0};
    char reason[1000] = "x";
    for (size_t at = 1; at < 900; at += 2) {
        memcpy(reason + at, "é", 3);
    }
    nbp_dispatches_add(&dispatches, &(nbp_dispatch){.name = "long", .reason = reason});
    for (int at = 0; at < 40; at++) {
        snprintf(reason, sizeof reason, "%d\nsecond line", at / 2);
        nbp_dispatches_add(&dispatches, &(nbp_dispatch){.name = "many", .reason = reason});
    }
    nbp_profile *profile = publish(&dispatches);
    assert_string_equal(profile->dispatches.items[0].reasons + 237, "é...");
    assert_string_equal(profile->dispatches.items[1].reasons,
                        "0\n1\n2\n3\n4\n5\n6\n7\n(and other reasons)");
    nbp_profile_destroy(&profile);
}

static void cuda_functions_are_told_by_name(void **state) {
    (void)state;
    const struct {
        const char *name;
        unsigned role;
    } cases[] = {
        {"__cudaLaunchKernel_ptsz_v13000", NBP_CUDA_LAUNCHES},
        {"cuMemsetD8Async", NBP_CUDA_LAUNCHES},
        {"cudaMemcpyBatchAsync_v13000", NBP_CUDA_LAUNCHES},
        {"cuMemcpyDtoD_v2", NBP_CUDA_LAUNCHES},
        {"cuMemcpyDtoH_v2", NBP_CUDA_LAUNCHES | NBP_CUDA_BLOCKS},
        {"cuCtxSynchronize_v2", NBP_CUDA_BLOCKS},
        {"cudaGraphLaunch_v10000", NBP_CUDA_LAUNCHES | NBP_CUDA_IS_GRAPH},
        {"cuStreamBeginCaptureToGraph", NBP_CUDA_BEGINS_CAPTURE},
        {"cudaStreamEndCapture_v10000", NBP_CUDA_ENDS_CAPTURE},
        {"cuGraphAddMemcpyNode", 0},
        {"cudaLaunchHostFunc_v10000", NBP_CUDA_CALLS_HOST},
        {"cudaStreamIsCapturing_v10000", 0},
    };
    for (size_t at = 0; at < NBP_COUNT(cases); at++) {
        assert_int_equal(nbp_cuda_role_of(cases[at].name), cases[at].role);
    }
}

static void origins_forget_only_the_oldest(void **state) {
    (void)state;
    nbp_cuda_origins origins = {.limit = 10};
    for (uint32_t id = 0; id < 100; id++) {
        assert_int_equal(origins.has_forgotten, id > 10);
        nbp_cuda_origins_add(&origins, id, (nbp_launch){.site = id});
        nbp_cuda_origins_mark(&origins, (nbp_launch){.site = id / 2, .host_ns = id * 10L});
    }
    assert_null(nbp_cuda_origins_find(&origins, 89));
    assert_int_equal(nbp_cuda_origins_find(&origins, 90)->launch.site, 90);
    assert_null(nbp_cuda_origins_at(&origins, 799));
    assert_int_equal(nbp_cuda_origins_at(&origins, 800)->site, 40);
    assert_int_equal(nbp_cuda_origins_at(&origins, 899)->site, 44);
    assert_int_equal(nbp_cuda_origins_at(&origins, 990)->site, 49);
    nbp_cuda_origins_free(&origins);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(busy_time_counts_overlaps_once),
        cmocka_unit_test(busy_time_stays_exact_in_bounded_memory),
        cmocka_unit_test(the_ledger_keeps_sites_names_and_devices_apart),
        cmocka_unit_test(a_line_counts_nested_routed_calls_once),
        cmocka_unit_test(reasons_are_bounded),
        cmocka_unit_test(cuda_functions_are_told_by_name),
        cmocka_unit_test(origins_forget_only_the_oldest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
