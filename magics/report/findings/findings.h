/* What the user should know of a profile: which lines took the time, and why.
 *
 * A pure function of the profile, as docs/findings.md describes. Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_FINDINGS_H
#define NBP_MAGICS_REPORT_FINDINGS_FINDINGS_H

#include "tracer/profile/profile.h"

/* The time that one line took for one cause. Whatever is not known is NULL or NBP_NONE. */
typedef struct {
    const char *cause; /* such as "cpu" */
    const char *file, *source;
    int64_t cell, line;
    /* Index in `frames`: of the stacks that end on this line, the one with most of the time.
     * NBP_NONE where no sample fell on the line. */
    int64_t frame;
    bool is_mixed;    /* that frame's call has only a part of the time */
    int64_t function; /* index in `functions`, where only the function view shows the time */
    int64_t ns;
    double share;    /* of a memory finding alone: its part of the peak, or of what was kept */
    int64_t line_ns; /* of all the line's causes; NBP_NONE where `ns` gathers several lines */
    const char *text, *advice; /* sentences, with the marks of writer.h */
    const char *sequel;        /* `text`, for a reader who has just been told the line */
} nbp_finding;

typedef struct {
    NBP_ARRAY(nbp_finding) list;      /* the most costly first */
    NBP_ARRAY(nbp_finding) of_memory; /* these follow the list, and have no time */
    int64_t whole_ns;                 /* what their shares are of */
    bool follows_lines; /* a traced line's share is that of its own time, not of its samples */
    nbp_names sentences;
} nbp_findings;

/* `findings` starts zeroed, and points into the profile. It must be freed even when memory runs out
 * and this returns false. */
bool nbp_findings_build(nbp_findings *findings, const nbp_profile *profile);
void nbp_findings_free(nbp_findings *findings);

#endif
