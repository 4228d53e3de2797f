/* Advice to the system about a buffer's pages. Any thread, no GIL. */
#ifndef NBP_BASE_PAGES_H
#define NBP_BASE_PAGES_H

#include <stddef.h>

/* Filling a large fresh buffer takes several times as long in small pages. */
void nbp_prefer_large_pages(char *bytes, size_t size_bytes);

/* Call just before freeing `block`, which is from malloc or NULL. glibc keeps the pages of a large
 * freed block that lies below one in use. */
void nbp_return_pages(char *block);

#endif
