/* Gives the sampled rows of a profile their source and their cell. No GIL. */
#ifndef NBP_TRACER_TEXTS_QUOTES_H
#define NBP_TRACER_TEXTS_QUOTES_H

#include "tracer/profile/profile.h"

/* The rows of a file whose text is missing, or no longer fits, stay as they are. */
void nbp_profile_add_quotes(nbp_profile *profile, bool reads_files);

#endif
