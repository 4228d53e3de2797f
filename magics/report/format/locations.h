/* Short names for where code is. Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FORMAT_LOCATIONS_H
#define NBP_MAGICS_REPORT_FORMAT_LOCATIONS_H

#include "magics/report/format/glyphs.h"
#include "tracer/profile/profile.h"

/* Whether `nbprof run` made it from a whole notebook. */
bool nbp_is_notebook(const nbp_profile *profile);

/* The file whose lines go by their numbers alone. NULL if there is none, as in a whole notebook. */
const char *nbp_home_file(const nbp_profile *profile);

/* "In[3]", or for a file "pandas/core/frame.py". A cell whose number is NBP_NONE, as in an earlier
 * release's profile, is "another cell". */
nbp_shown nbp_cell_name(const char *file, int64_t cell);

/* "line 3" in the `home` file, "In[3], line 5" or "pandas/core/frame.py:3" in another, and nothing
 * without a file. */
nbp_shown nbp_cell_location(const char *home, const char *file, int64_t cell, int64_t line);

/* NULL is empty. */
const char *nbp_unindented(const char *source);

/* A line of source without its indentation, short enough for a sentence. */
nbp_shown nbp_quote(const char *source);

/* A function's name for a sentence: "wrapper" for "decorate.<locals>.wrapper". */
nbp_shown nbp_short_name(const char *name);

#endif
