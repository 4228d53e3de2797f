/* Checks and repairs UTF-8. Any thread, no GIL. Follows table 3-7 of the Unicode standard. */
#ifndef NBP_BASE_UTF8_H
#define NBP_BASE_UTF8_H

#include "base/text.h"

#define NBP_UTF8_REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */
enum {
    NBP_UTF8_MAX_BYTES = 4
};

/* The length of a character that starts with this byte, or 0 if none does. */
static inline size_t nbp_utf8_announced_bytes(unsigned char first) {
    return first < 0x80   ? 1
           : first < 0xc2 ? 0
           : first < 0xe0 ? 2
           : first < 0xf0 ? 3
           : first < 0xf5 ? 4
                          : 0;
}

/* The length of the first character, or 0 if it is not valid. This never reads past a NUL, so for a
 * C string `left_bytes` may be NBP_UTF8_MAX_BYTES. Inline, as all of a cell's output passes here.
 */
static inline size_t nbp_utf8_character_bytes(const char *bytes, size_t left_bytes) {
    const unsigned char *at = (const unsigned char *)bytes;
    size_t size_bytes = nbp_utf8_announced_bytes(*at);
    if (size_bytes == 1) {
        return 1;
    }
    if (!size_bytes || size_bytes > left_bytes) {
        return 0;
    }
    for (size_t next = 1; next < size_bytes; next++) {
        if ((at[next] & 0xc0) != 0x80) {
            return 0;
        }
    }
    bool overlong = (*at == 0xe0 && at[1] < 0xa0) || (*at == 0xf0 && at[1] < 0x90);
    bool out_of_range = (*at == 0xed && at[1] > 0x9f) || (*at == 0xf4 && at[1] > 0x8f);
    return overlong || out_of_range ? 0 : size_bytes;
}

/* How many of the bytes are left without a last character that is cut short. */
size_t nbp_utf8_whole_bytes(const char *bytes, size_t size_bytes);

/* Appends `string` with each byte that is not UTF-8 as U+FFFD, and no other change. */
void nbp_text_add_utf8(nbp_text *text, const char *string);

#endif
