/* The formats that a profile can be written in. Each exporter is a pure function of a profile.
 *
 * Any thread, no GIL. */
#ifndef NBP_MAGICS_EXPORT_FORMATS_H
#define NBP_MAGICS_EXPORT_FORMATS_H

#include "base/text.h"
#include "tracer/profile/profile.h"

/* Appends the file's bytes. `view` is one of the format's views; for "summary", pass the result of
 * nbp_cut_layers and "layers". An exporter need not check `out->failed`: nbp_export does. */
typedef bool nbp_exporter(const nbp_profile *profile, const char *view, nbp_text *out,
                          nbp_error *error);

typedef struct {
    const char *name;     /* NULL ends the table */
    const char *suffixes; /* separated by spaces, as are the views */
    const char *views;    /* the preferred one first; none if it holds the whole profile */
    nbp_exporter *write;  /* NULL for the reports and to_dict(), which Python puts together */
    const char *help;
} nbp_format;

extern const nbp_format nbp_formats[];

bool nbp_export(const nbp_profile *profile, const char *format, const char *view, nbp_text *out,
                nbp_error *error);

nbp_exporter nbp_export_chrome, nbp_export_speedscope, nbp_export_folded, nbp_export_folded_bytes,
    nbp_export_pstats, nbp_export_lprof, nbp_export_csv;

/* For formats that cannot say "not measured". */
static inline int64_t nbp_or_zero(int64_t figure) {
    return figure == NBP_NONE ? 0 : figure;
}

#endif
