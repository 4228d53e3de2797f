#include "magics/report/format/glyphs.h"

#include "base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

typedef struct {
    uint32_t code;
    size_t size_bytes;
    bool is_valid;
} glyph;

static glyph decode(const char *at) {
    uint32_t first = (unsigned char)*at;
    size_t size = nbp_utf8_character_bytes(at, NBP_UTF8_MAX_BYTES);
    if (size <= 1) {
        return (glyph){first, 1, size == 1};
    }
    uint32_t code = first & (0x7fU >> size);
    for (size_t next = 1; next < size; next++) {
        code = code << 6 | (at[next] & 0x3f);
    }
    return (glyph){code, size, true};
}

static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static locale_t utf8_locale;

static void open_utf8_locale(void) {
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

static size_t columns_of(uint32_t code) {
    if (code < 0x300) {
        return code >= 0x20;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_utf8_locale);
    locale_t previous = uselocale(utf8_locale); /* with no such locale, this changes nothing */
    int columns = wcwidth((wchar_t)code);
    uselocale(previous);
    return columns < 0 ? 1 : (size_t)columns;
}

nbp_shown nbp_show(const char *string, size_t max_columns) {
    enum {
        TAB_COLUMNS = 4,
        SPARE_BYTES = 16 /* for one more escape, and the ellipsis */
    };
    nbp_shown shown;
    size_t size = 0, columns = 0, size_if_cut = 0;
    for (const char *at = string; at && *at;) {
        glyph next = decode(at);
        char *to = shown.text + size;
        size_t added;
        if (*at == '\t') {
            columns += added = TAB_COLUMNS - columns % TAB_COLUMNS;
            memset(to, ' ', added);
        } else if (!next.is_valid || is_control(next.code)) {
            const char *format = next.code > 0xff ? "\\u%04x" : "\\x%02x";
            columns += added = (size_t)snprintf(to, SPARE_BYTES, format, next.code);
        } else {
            memcpy(to, at, added = next.size_bytes);
            columns += columns_of(next.code);
        }
        if (columns > max_columns || size + added > sizeof shown.text - SPARE_BYTES) {
            memcpy(shown.text + size_if_cut, NBP_ELLIPSIS, sizeof NBP_ELLIPSIS);
            return shown;
        }
        size += added;
        size_if_cut = columns + NBP_ELLIPSIS_COLUMNS <= max_columns ? size : size_if_cut;
        at += next.size_bytes;
    }
    shown.text[size] = '\0';
    return shown;
}

size_t nbp_columns(const char *shown) {
    size_t columns = 0;
    while (*shown) {
        glyph next = decode(shown);
        columns += columns_of(next.code);
        shown += next.size_bytes;
    }
    return columns;
}

size_t nbp_bytes_within(const char *shown, size_t columns) {
    size_t size = 0;
    while (shown[size]) {
        glyph next = decode(shown + size);
        size_t needed = columns_of(next.code);
        if (needed > columns) {
            break;
        }
        columns -= needed;
        size += next.size_bytes;
    }
    return size;
}
