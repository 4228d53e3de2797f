/* Appends JSON (RFC 8259) values to a text. Any thread, no GIL. */
#ifndef NBP_BASE_JSON_WRITE_H
#define NBP_BASE_JSON_WRITE_H

#include "base/text.h"

#include <stdint.h>

/* Appends the bytes in quotes. Each byte that is not part of valid UTF-8 becomes U+FFFD. */
void nbp_json_quote(nbp_text *json, const char *bytes, size_t size_bytes);

/* The same for a C string, as saved files spell it: a tab is \u0009 rather than \t. */
void nbp_json_add_string(nbp_text *json, const char *string);

void nbp_json_add_integer(nbp_text *json, int64_t number);

#endif
