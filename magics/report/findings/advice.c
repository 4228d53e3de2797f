#include "magics/report/findings/advice.h"

#include <fnmatch.h>
#include <string.h>

#include "magics/report/format/locations.h"
#include "magics/report/writers/writer.h"

enum {
    WORTH_ADVICE_NS = 10000000
};

typedef struct {
    const char *source, *function; /* fnmatch patterns; NULL matches nothing */
    int64_t least_count, most_ns_each;
    const char *advice;
} pattern;

/* The most telling first. */
static const pattern patterns[] = {
    {"*.apply(*axis=1*", "DataFrame.apply", 0, INT64_MAX,
     "calls Python once for each row or column: try operations on whole columns"},
    {"*.iterrows()*", "DataFrame.iterrows", 0, INT64_MAX,
     "builds a Series for each row: try operations on whole columns, or itertuples()"},
    {"*= pd.concat(*", NULL, 100, INT64_MAX,
     "may copy all the earlier rows each time: try gathering the parts in a list"},
    {"?(from +([! ]) )import +([!;])", "_find_and_load", 0, INT64_MAX,
     "is slow only the first time: profile again to see the rest"},
    {"*", "*", 100000, 2000,
     "is quick each time, so try to need it less: an array operation, or a cache"},
};

static bool fits(const pattern *known, const char *glob, const char *text, int64_t count,
                 const nbp_figures *figures, const nbp_totals *totals) {
    count = nbp_larger(count, 1);
    return figures->total_ns > nbp_larger(totals->whole_ns / 3, WORTH_ADVICE_NS) &&
           count >= known->least_count && figures->total_ns / count <= known->most_ns_each &&
           glob && text && fnmatch(glob, text + strspn(text, " \t"), FNM_EXTMATCH) == 0;
}

static void advise(nbp_text *sentences, const pattern *known, bool is_named, const char *subject,
                   nbp_formatted share) {
    if (is_named) {
        nbp_text_format(sentences, " It %s.", known->advice);
    } else {
        nbp_text_format(sentences, " At %s in all, " NBP_STRONG("%s") " %s.", share.text, subject,
                        known->advice);
    }
}

void nbp_advise_on_lines(nbp_text *sentences, const nbp_totals *totals, size_t named) {
    const nbp_profile *profile = totals->profile;
    for (const pattern *known = patterns; known < patterns + NBP_COUNT(patterns); known++) {
        for (size_t at = 0; at < profile->lines.count; at++) {
            const nbp_line_row *row = &profile->lines.items[at];
            if (fits(known, known->source, row->source, row->hits, &row->figures, totals)) {
                advise(sentences, known, at == named,
                       nbp_location(nbp_home_file(profile), row->file, row->line).text,
                       nbp_as_share(row->figures.total_ns, totals->whole_ns));
                return;
            }
        }
    }
}

void nbp_advise_on_functions(nbp_text *sentences, const nbp_totals *totals, size_t named) {
    for (const pattern *known = patterns; known < patterns + NBP_COUNT(patterns); known++) {
        for (size_t at = 0; at < totals->profile->functions.count; at++) {
            const nbp_function_row *row = &totals->profile->functions.items[at];
            if (fits(known, known->function, row->name, row->calls, &row->figures, totals)) {
                advise(sentences, known, at == named, nbp_short_name(row->name).text,
                       nbp_as_share(row->figures.total_ns, totals->whole_ns));
                return;
            }
        }
    }
}
