#include "magics/report/writers/chart.h"

#include <inttypes.h>
#include <math.h>

#include "magics/report/writers/html.h"

enum {
    NAME_COLUMNS = 100
};

static uint64_t name_number(nbp_chart *chart, const char *name) {
    const char *kept = nbp_names_keep(&chart->pool, nbp_show(name, NAME_COLUMNS).text);
    uint64_t number = nbp_map_get(&chart->name_numbers, (uintptr_t)kept);
    if (!number) {
        number = chart->name_numbers.count + 1;
        chart->names.failed |= !kept || !nbp_map_put(&chart->name_numbers, (uintptr_t)kept, number);
        nbp_html_add(&chart->names, kept ? kept : "");
        nbp_text_add(&chart->names, "&#10;");
    }
    return number - 1;
}

void nbp_chart_add(nbp_chart *chart, size_t row, int64_t start_ns, int64_t duration_ns,
                   nbp_span_kind kind, const char *name) {
    /* Ten-millionths of the chart's length are finer than any zoom, and shorter to write. */
    double scale = 1e7 / fmax((double)chart->length_ns, 1);
    nbp_text_format(
        &chart->spans, "%s[%zu,%lld,%lld,%d,%" PRIu64 "]", chart->spans.size_bytes ? "," : "", row,
        llround(fmin((double)start_ns * scale, 1e7)),
        llround(fmin((double)duration_ns * scale, 1e7)), kind, name_number(chart, name));
}

void nbp_write_chart(nbp_writer *writer, nbp_chart *chart, const char *class, const char *title,
                     const char *caption) {
    writer->out->failed |= chart->spans.failed || chart->names.failed;
    if (chart->spans.size_bytes) {
        nbp_text_format(writer->out,
                        "<div class='chart %s' data-title='%s' data-caption='%s' data-ns='%" PRId64
                        "' data-spans='[%s]' data-names='%s'></div>\n",
                        class, title, caption, chart->length_ns, chart->spans.bytes,
                        nbp_text_string(&chart->names));
        writer->needs_script = true;
    }
    nbp_text_free(&chart->spans);
    nbp_text_free(&chart->names);
    nbp_map_free(&chart->name_numbers);
    nbp_names_free(&chart->pool);
}
