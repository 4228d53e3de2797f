/* The one table of the causes that a finding can have. Constant data: any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_CAUSES_H
#define NBP_MAGICS_REPORT_FINDINGS_CAUSES_H

#include <stdbool.h>

/* In order of precedence: a moment has the first cause that fits. */
typedef enum {
    NBP_FOUND_OUTPUT,
    NBP_FOUND_COMPILE,
    NBP_FOUND_IMPORT,
    NBP_FOUND_GC,
    NBP_FOUND_WORKERS,
    NBP_FOUND_DEVICE,
    NBP_FOUND_LAUNCHES,
    NBP_FOUND_FALLBACK,
    NBP_FOUND_LOOP_BLOCKED,
    NBP_FOUND_GIL,
    NBP_FOUND_AWAIT,
    NBP_FOUND_BLOCKED,
    NBP_FOUND_DISPLAY, /* an output that a line shows itself; Finding.cause calls it "output" too */
    NBP_FOUND_CPU,
    NBP_FOUND_UNKNOWN,
    NBP_FOUND_COUNT,
} nbp_found;

typedef struct {
    const char *name; /* in moments and in Finding.cause; NULL for the unknown cause */
    /* A finding reads "82% went to ACTIVITY TO_CALL `f` TO_LINE line 3". With a NULL `to_call`, it
     * names no call. */
    const char *activity, *to_call, *to_line;
    /* All its time is one finding, on the line with the most. Threads that queue for the GIL are
     * one problem, however many lines they run. */
    bool is_pooled;
} nbp_finding_cause;

extern const nbp_finding_cause nbp_finding_causes[NBP_FOUND_COUNT];

/* NBP_FOUND_UNKNOWN for a name that is not in the table, as from a later release. */
nbp_found nbp_found_named(const char *name);

#endif
