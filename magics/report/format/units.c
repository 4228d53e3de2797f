#include "magics/report/format/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/array.h"

/* printf's own %f would follow the locale's decimal mark. */
static nbp_figure with_decimals(double value, int decimals, const char *suffix) {
    static const int scales[] = {1, 10, 100};
    nbp_figure figure;
    long long scaled = llround(fmin(value, 1e15) * scales[decimals]);
    if (decimals) {
        snprintf(figure.text, sizeof figure.text, "%lld.%0*lld%s", scaled / scales[decimals],
                 decimals, scaled % scales[decimals], suffix);
    } else {
        snprintf(figure.text, sizeof figure.text, "%lld%s", scaled, suffix);
    }
    return figure;
}

nbp_figure nbp_as_time(int64_t ns) {
    static const struct {
        double ns, below;
        const char *suffix;
    } units[] = {{1, 999.5, " ns"},  {1e3, 999.5, " µs"},   {1e6, 999.5, " ms"},
                 {1e9, 599.5, " s"}, {60e9, 179.5, " min"}, {3600e9, 0, " h"}};
    size_t at = 0;
    while (at + 1 < NBP_COUNT(units) && (double)ns / units[at].ns >= units[at].below) {
        at++;
    }
    double value = fmax((double)ns, 0) / units[at].ns;
    int decimals = at == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return with_decimals(value, decimals, units[at].suffix);
}

nbp_figure nbp_as_count(int64_t count) {
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRId64, count < 0 ? 0 : count);
    nbp_figure figure = {0};
    for (int from = 0, to = 0; from < size; from++) {
        if (from && (size - from) % 3 == 0) {
            figure.text[to++] = ',';
        }
        figure.text[to++] = digits[from];
    }
    return figure;
}

nbp_figure nbp_as_share(int64_t part, int64_t whole) {
    double percent = part > 0 && whole > 0 ? 100 * (double)part / (double)whole : 0;
    if (percent > 0 && percent < 0.1) {
        return (nbp_figure){"<0.1%"};
    }
    return with_decimals(percent, percent > 0 && percent < 9.95, "%");
}

nbp_figure nbp_as_change(double ratio) {
    double factor = ratio < 1 ? 1 / fmax(ratio, 1e-9) : ratio;
    if (factor < 1.25) {
        return with_decimals(100 * fabs(ratio - 1), 0, ratio < 1 ? "% faster" : "% slower");
    }
    return with_decimals(factor, factor < 9.95, ratio < 1 ? "× faster" : "× slower");
}
