#include "magics/report/format/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/array.h"

/* printf's own %f would follow the locale's decimal mark. */
static nbp_formatted with_decimals(double value, int decimals, const char *suffix) {
    static const int scales[] = {1, 10, 100};
    nbp_formatted figure;
    long long scaled = llround(fmin(value, 1e15) * scales[decimals]);
    if (decimals) {
        snprintf(figure.text, sizeof figure.text, "%lld.%0*lld%s", scaled / scales[decimals],
                 decimals, scaled % scales[decimals], suffix);
    } else {
        snprintf(figure.text, sizeof figure.text, "%lld%s", scaled, suffix);
    }
    return figure;
}

typedef struct {
    double size, below; /* the next scale takes over at `below` of this one */
    const char *suffix;
} scale;

static nbp_formatted scaled_to_fit(int64_t amount, const scale *scales, size_t count) {
    size_t at = 0;
    while (at + 1 < count && (double)amount / scales[at].size >= scales[at].below) {
        at++;
    }
    double value = fmax((double)amount, 0) / scales[at].size;
    int decimals = at == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return with_decimals(value, decimals, scales[at].suffix);
}

nbp_formatted nbp_as_time(int64_t ns) {
    static const scale scales[] = {{1, 999.5, " ns"},  {1e3, 999.5, " µs"},   {1e6, 999.5, " ms"},
                                   {1e9, 599.5, " s"}, {60e9, 179.5, " min"}, {3600e9, 0, " h"}};
    return scaled_to_fit(ns, scales, NBP_COUNT(scales));
}

nbp_formatted nbp_as_bytes(int64_t size_bytes) {
    static const scale scales[] = {{1, 999.5, " B"},
                                   {1e3, 999.5, " kB"},
                                   {1e6, 999.5, " MB"},
                                   {1e9, 999.5, " GB"},
                                   {1e12, 0, " TB"}};
    return scaled_to_fit(size_bytes, scales, NBP_COUNT(scales));
}

nbp_formatted nbp_as_count(int64_t count) {
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRId64, count < 0 ? 0 : count);
    nbp_formatted figure = {0};
    for (int from = 0, to = 0; from < size; from++) {
        if (from && (size - from) % 3 == 0) {
            figure.text[to++] = ',';
        }
        figure.text[to++] = digits[from];
    }
    return figure;
}

nbp_formatted nbp_as_cores(double cores) {
    return with_decimals(fmin(cores, 9999), cores < 9.95, " cores");
}

nbp_formatted nbp_as_share(int64_t part, int64_t whole) {
    double percent = part > 0 && whole > 0 ? 100 * (double)part / (double)whole : 0;
    if (percent > 0 && percent < 0.1) {
        return (nbp_formatted){"<0.1%"};
    }
    return with_decimals(percent, percent > 0 && percent < 9.95, "%");
}

static nbp_formatted as_ratio(double ratio, const char *word) {
    double factor = ratio < 1 ? 1 / fmax(ratio, 1e-9) : ratio;
    char suffix[16];
    snprintf(suffix, sizeof suffix, "%s %s", factor < 1.25 ? "%" : "×", word);
    return factor < 1.25 ? with_decimals(100 * fabs(ratio - 1), 0, suffix)
                         : with_decimals(factor, factor < 9.95, suffix);
}

nbp_formatted nbp_as_change(double ratio) {
    return as_ratio(ratio, ratio < 1 ? "faster" : "slower");
}

nbp_formatted nbp_as_growth(double ratio) {
    return as_ratio(ratio, ratio < 1 ? "less" : "more");
}
