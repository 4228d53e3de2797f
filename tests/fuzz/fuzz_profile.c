/* A saved profile. What the reader accepts is saved again, drawn, exported, merged and compared. */
#include <string.h>

#include "magics/export/formats.h"
#include "magics/export/layer_cut.h"
#include "magics/report/report.h"
#include "tests/fuzz/target.h"
#include "tracer/profile/file.h"
#include "tracer/profile/merge.h"

/* Every way of drawing a profile would make an input slow, so its bytes choose some. */
static unsigned seed;

static int choose(int count) {
    return rand_r(&seed) % count;
}

static nbp_report_request any_request(nbp_report_format format) {
    nbp_report_request request = NBP_DEFAULT_REQUEST;
    request.format = format;
    if (choose(2)) {
        request.view = choose(NBP_SHOW_OUTPUTS + 1);
        request.order = choose(NBP_BY_NAME + 1);
        request.limit = choose(2) ? NBP_NONE : 1 + choose(4);
        request.depth = choose(2) ? NBP_NONE : 1 + choose(3);
        request.min_share = choose(2) ? -1 : choose(101);
        request.width = (size_t)choose(160);
        request.in_colour = choose(2);
    }
    return request;
}

static void require_harmless(nbp_text *report, nbp_report_request request) {
    REQUIRE(!report->failed && report->size_bytes && strlen(report->bytes) == report->size_bytes);
    if (request.format != NBP_FORMAT_TEXT) {
        REQUIRE(!strstr(report->bytes, "<img")); /* the seeds hold one, and reports have none */
    } else if (!request.in_colour) {
        REQUIRE(!strchr(report->bytes, '\033'));
    }
    nbp_text_free(report);
}

static void draw(const nbp_profile *profile, const nbp_profile *other) {
    nbp_text out = {0};
    nbp_report_request request = any_request(choose(2) ? NBP_FORMAT_TEXT : NBP_FORMAT_HTML);
    nbp_render_profile(profile, &request, &out);
    require_harmless(&out, request);
    nbp_diff diff = {0};
    if (nbp_diff_profiles(&diff, profile, other, NBP_USUAL_NOISE_PERCENT, NULL)) {
        REQUIRE(profile != other || diff.whole.verdict == NBP_SAME);
        nbp_render_diff(&diff, &request, &out);
        require_harmless(&out, request);
    } else {
        REQUIRE(profile->wall_ns <= 0 || other->wall_ns <= 0);
    }
    nbp_diff_free(&diff);
}

static void export(const nbp_profile *profile) {
    for (const nbp_format *format = nbp_formats; format->name; format++) {
        char *views = strdup(format->views), *rest = views;
        for (const char *view; format->write && (view = strsep(&rest, " "));) {
            nbp_text out = {0};
            nbp_error error = {0};
            if (choose(4) == 0) {
                require_verdict(nbp_export(profile, format->name, view, &out, &error), &error);
            }
            nbp_text_free(&out);
        }
        free(views);
    }
}

/* What we save we can read, and saving that again changes nothing. */
static void save(const nbp_profile *profile) {
    nbp_text first = {0}, second = {0};
    REQUIRE(nbp_profile_write(profile, &first, NULL));
    nbp_profile *again = nbp_profile_read(first.bytes, first.size_bytes, NULL);
    REQUIRE(again && nbp_profile_write(again, &second, NULL));
    REQUIRE(strcmp(first.bytes, second.bytes) == 0);
    nbp_profile_destroy(&again);
    nbp_text_free(&second);
    nbp_text_free(&first);
}

static void use(const nbp_profile *profile, const nbp_profile *other) {
    save(profile);
    draw(profile, other);
    export(profile);
}

static void combine(const nbp_profile *profile, const nbp_profile *other) {
    nbp_error error = {0};
    nbp_profile *sum = (choose(2) ? nbp_profile_merge : nbp_profile_join)(
        (const nbp_profile *[]){profile, other}, 2, &error);
    require_verdict(sum, &error);
    if (sum) {
        use(sum, profile);
    }
    nbp_profile_destroy(&sum);
}

static void cut(const nbp_profile *profile) {
    nbp_profile *kept =
        nbp_cut_layers(profile, (nbp_layer_cut){choose(2), 1 + choose(3), choose(50)}, NULL);
    REQUIRE(kept && kept->layers.count <= profile->layers.count);
    export(kept);
    nbp_profile_destroy(&kept);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
    nbp_error error = {0};
    nbp_profile *profile = nbp_profile_read((const char *)data, size_bytes, &error);
    require_verdict(profile, &error);
    if (profile) {
        seed = 0;
        for (size_t at = 0; at < size_bytes; at++) {
            seed += data[at];
        }
        const nbp_profile *other = profile->per_rank.count ? profile->per_rank.items[0] : profile;
        use(profile, other);
        combine(profile, other);
        cut(profile);
    }
    nbp_profile_destroy(&profile);
    return 0;
}
