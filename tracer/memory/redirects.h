/* Puts the hooks of allocators.h into every library, also those that load later. Linux only.
 *
 * A block must be freed through a hook if it was allocated through one. So unlike tracer/hooks/
 * imports.h, this takes every slot of a function, and within a library, all of a family or none.
 *
 * Start and stop from one thread. No GIL. */
#ifndef NBP_TRACER_MEMORY_REDIRECTS_H
#define NBP_TRACER_MEMORY_REDIRECTS_H

#include "tracer/profile/profile.h"

void nbp_memory_redirects_start(void);

/* Gives `notes` a sentence on each thing that was out of the hooks' reach. */
void nbp_memory_redirects_stop(nbp_profile *notes);

/* In a forked child: drops the slots, which another thread may have been changing. */
void nbp_memory_redirects_after_fork(void);

#endif
