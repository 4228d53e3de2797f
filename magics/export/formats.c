#include "magics/export/formats.h"

#include "tracer/profile/file.h"

#include <string.h>

static bool export_saved(const nbp_profile *profile, const char *view, nbp_text *out,
                         nbp_error *error) {
    (void)view;
    return nbp_profile_write(profile, out, error);
}

#define TREES "functions lines layers summary"
#define TABLES TREES " inner_lines workers device_ops dispatches steps"

const nbp_format nbp_formats[] = {
    {"nbprof", ".nbprof", "", export_saved, "the whole profile, for nbprof.load"},
    {"chrome", ".json .trace", "", nbp_export_chrome, "the timeline, for Perfetto"},
    {"speedscope", ".speedscope.json", TREES, nbp_export_speedscope,
     "a flame graph, for speedscope"},
    {"folded", ".folded .collapsed", TREES, nbp_export_folded,
     "folded stacks in nanoseconds, for flamegraph.pl"},
    {"bytes", ".bytes.folded", "functions lines", nbp_export_folded_bytes,
     "folded stacks in bytes at the peak of memory"},
    {"pstats", ".prof .pstats", "functions", nbp_export_pstats, "for pstats and snakeviz"},
    {"lprof", ".lprof", "lines", nbp_export_lprof, "for line_profiler"},
    {"csv", ".csv", TABLES " layer_ops", nbp_export_csv, "one table"},
    {"json", "", TABLES, NULL, "to_dict(), or one view of it"},
    {"html", ".html", TREES, NULL, "the report as one self-contained page"},
    {"text", ".txt", TREES, NULL, "the report as text"},
    {0},
};

static bool has_view(const nbp_format *format, const char *view) {
    for (const char *at = format->views; *at; at += strspn(at, " ")) {
        size_t size_bytes = strcspn(at, " ");
        if (strlen(view) == size_bytes && memcmp(at, view, size_bytes) == 0) {
            return true;
        }
        at += size_bytes;
    }
    return !*format->views;
}

bool nbp_export(const nbp_profile *profile, const char *name, const char *view, nbp_text *out,
                nbp_error *error) {
    const nbp_format *format = nbp_formats;
    while (format->name && strcmp(format->name, name) != 0) {
        format++;
    }
    if (!format->write || !has_view(format, view)) {
        return nbp_fail(error, NBP_ERROR_VALUE, "no exporter writes '%s' as '%s'", view, name);
    }
    return format->write(profile, view, out, error) && (!out->failed || nbp_fail_memory(error));
}
