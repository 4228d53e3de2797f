/* Options, saved profiles and what is made from them, when memory runs out. */
#include "magics/export/formats.h"
#include "magics/export/layer_cut.h"
#include "magics/options/parse.h"
#include "magics/report/report.h"
#include "tests/unit/shortage/sweep.h"
#include "tracer/profile/file.h"
#include "tracer/profile/merge.h"

#include <string.h>

#define SAMPLE "../../files/format_1.nbprof"

static nbp_profile *sample;
static const nbp_format *format;
static nbp_report_request request;

static bool made(nbp_profile *profile) {
    bool exists = profile != NULL;
    nbp_profile_destroy(&profile);
    return exists;
}

static bool try_parse(nbp_error *error) {
    nbp_flags flags = {0};
    bool done = nbp_flags_parse(&flags, "-q -f a --ranks 0,1 --set cupti_path=b f()", true, error);
    nbp_flags_free(&flags);
    return done;
}

static bool try_load(nbp_error *error) {
    return made(nbp_profile_load(SAMPLE, error));
}

static bool try_merge(nbp_error *error) {
    return made(nbp_profile_merge((const nbp_profile *[]){sample, sample}, 2, error));
}

static bool try_join(nbp_error *error) {
    return made(nbp_profile_join((const nbp_profile *[]){sample, sample}, 2, error));
}

static bool try_cut(nbp_error *error) {
    return made(nbp_cut_layers(sample, (nbp_layer_cut){.fold = true, .depth = NBP_NONE}, error));
}

static bool try_export(nbp_error *error) {
    nbp_text out = {0};
    const char *view = strstr(format->views, "layers")      ? "layers"
                       : strstr(format->views, "functions") ? "functions"
                                                            : format->views;
    bool done = nbp_export(sample, format->name, view, &out, error);
    nbp_text_free(&out);
    return done;
}

static bool written(nbp_text *out, nbp_error *error) {
    bool failed = out->failed;
    nbp_text_free(out);
    return !failed || nbp_fail_memory(error);
}

static bool try_report(nbp_error *error) {
    nbp_text out = {0};
    nbp_render_profile(sample, &request, &out);
    return written(&out, error);
}

static bool try_diff(nbp_error *error) {
    nbp_diff diff;
    nbp_text out = {0};
    bool done = nbp_diff_profiles(&diff, sample, sample, NBP_USUAL_NOISE_PERCENT, error);
    if (done) {
        nbp_render_diff(&diff, &request, &out);
    }
    nbp_diff_free(&diff);
    return written(&out, error) && done;
}

static void parsing_flags(void **state) {
    (void)state;
    sweep(try_parse);
}

static void reading_and_merging(void **state) {
    (void)state;
    sweep(try_load);
    sweep(try_merge);
    sweep(try_join);
}

static void exporting(void **state) {
    (void)state;
    sweep(try_cut);
    /* The sample is from before --memory, and one export weighs by bytes. */
    sample->peak_bytes = sample->call_paths.items[0].at_peak_bytes = 1000;
    for (format = nbp_formats; format->name; format++) {
        if (format->write) {
            sweep(try_export);
        }
    }
}

static void reporting(void **state) {
    (void)state;
    for (request = NBP_DEFAULT_REQUEST; request.format <= NBP_FORMAT_HTML; request.format++) {
        sweep(try_report);
        sweep(try_diff);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parsing_flags),
        cmocka_unit_test(reading_and_merging),
        cmocka_unit_test(exporting),
        cmocka_unit_test(reporting),
    };
    sample = nbp_profile_load(SAMPLE, NULL);
    int failures = sample ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    nbp_profile_destroy(&sample);
    return failures;
}
