/* The saved form of a profile: a .nbprof file. docs/files.md gives the format and its limits.
 *
 * Any thread, no GIL. */
#ifndef NBP_TRACER_PROFILE_FILE_H
#define NBP_TRACER_PROFILE_FILE_H

#include "base/text.h"
#include "tracer/profile/profile.h"

enum {
    NBP_FILE_FORMAT = 1,
    NBP_FILE_MOST_BYTES = 512 << 20, /* unzipped */
};

/* Appends the JSON. Fails rather than write what the reader would refuse. */
bool nbp_profile_write(const nbp_profile *profile, nbp_text *json, nbp_error *error);

/* Reads any bytes safely: what it returns has passed nbp_profile_check. */
nbp_profile *nbp_profile_read(const char *json, size_t size_bytes, nbp_error *error);

/* The same from a file, gzipped or plain. Messages name the file; see disk.h for errno. */
nbp_profile *nbp_profile_load(const char *path, nbp_error *error);

#endif
