/* A process that has no OpenCL yet. The tests depend on their order. */
#include "recorder.h"

#include "tracer/hooks/libraries.h"

#include <dlfcn.h>
#include <string.h>

void *opener_find(void *handle, const char *name);
void opener_run(const char *path, const char *name);

static void count_vendors(const nbp_library *library, void *count) {
    *(int *)count +=
        nbp_library_is_named(library, "libpocl") || nbp_library_is_named(library, "libcu");
}

static void nothing_is_loaded_or_measured_without_a_vendor(void **state) {
    (void)state;
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    assert_non_null(loader);
    recorder run = start_recording((nbp_device_settings){0});
    assert_non_null(opener_find(loader, "clFinish"));
    stop_recording(&run);
    int vendor_count = 0;
    nbp_libraries_visit(NULL, count_vendors, &vendor_count);
    assert_int_equal(vendor_count, 0);
    assert_false(run.totals->measured);
    assert_int_equal(run.profile->notes.count, 0);
    assert_int_equal(run.profile->device_tail_ns, NBP_NONE);
    free_recording(&run);
    dlclose(loader);
}

static void dlsym_answers_as_before(void **state) {
    (void)state;
    /* Seen from the opener, there is no next one; seen from us, there is. */
    assert_non_null(dlsym(RTLD_NEXT, "opener_run"));
    assert_null(opener_find(RTLD_NEXT, "opener_run"));
    recorder run = start_recording((nbp_device_settings){0});
    assert_null(opener_find(RTLD_NEXT, "opener_run"));
    assert_ptr_equal(opener_find(RTLD_DEFAULT, "opener_run"), opener_run);
    void *opener = dlopen(OPENER, RTLD_NOW);
    assert_ptr_equal(opener_find(opener, "opener_run"), opener_run);
    assert_null(dlerror());
    assert_null(opener_find(opener, "clAbsent"));
    assert_non_null(strstr(dlerror(), "clAbsent"));
    free_recording(&run);
}

static void a_vendor_that_loads_during_the_recording_is_caught(void **state) {
    (void)state;
    recorder run = start_recording((nbp_device_settings){0});
    current_site = 7;
    opener_run(SPINNER, "spinner_run_once");
    stop_recording(&run);
    assert_true(run.totals->measured);
    assert_int_equal(work_at(&run, 7).count, 1);
    assert_string_equal(work_at(&run, 7).name, "spin");
    assert_int_equal(run.profile->notes.count, 0);
    free_recording(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_loaded_or_measured_without_a_vendor),
        cmocka_unit_test(dlsym_answers_as_before),
        cmocka_unit_test(a_vendor_that_loads_during_the_recording_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
