#include "magics/cell/span.h"

#include <string.h>

nbp_span nbp_span_of(const char *string) {
    return (nbp_span){string, string + strlen(string)};
}

nbp_span nbp_span_of_text(const nbp_text *text) {
    const char *start = nbp_text_string(text);
    return (nbp_span){start, start + text->size_bytes};
}

void nbp_span_append(nbp_text *text, nbp_span span) {
    nbp_text_append(text, span.start, nbp_span_bytes(span));
}

bool nbp_span_equals(nbp_span one, nbp_span other) {
    return nbp_span_bytes(one) == nbp_span_bytes(other) &&
           memcmp(one.start, other.start, nbp_span_bytes(one)) == 0;
}

bool nbp_span_starts_with(nbp_span span, const char *prefix) {
    return nbp_take_prefix(&span, prefix);
}

bool nbp_span_ends_with(nbp_span span, const char *suffix) {
    size_t size_bytes = strlen(suffix);
    return nbp_span_bytes(span) >= size_bytes &&
           memcmp(span.end - size_bytes, suffix, size_bytes) == 0;
}

bool nbp_span_contains(nbp_span span, const char *string) {
    return memmem(span.start, nbp_span_bytes(span), string, strlen(string)) != NULL;
}

bool nbp_is_space(uint32_t code_point) {
    static const uint32_t ranges[][2] = {
        {0x09, 0x0d},     {0x1c, 0x20},     {0x85, 0x85},     {0xa0, 0xa0},     {0x1680, 0x1680},
        {0x2000, 0x200a}, {0x2028, 0x2029}, {0x202f, 0x202f}, {0x205f, 0x205f}, {0x3000, 0x3000},
    };
    for (size_t at = 0; at < NBP_COUNT(ranges) && code_point >= ranges[at][0]; at++) {
        if (code_point <= ranges[at][1]) {
            return true;
        }
    }
    return false;
}

nbp_span nbp_span_strip_start(nbp_span span) {
    nbp_take_while(&span, nbp_is_space);
    return span;
}

nbp_span nbp_span_strip_end(nbp_span span) {
    nbp_span kept = {span.start, span.start};
    while (!nbp_span_is_empty(span)) {
        if (!nbp_is_space(nbp_take_character(&span))) {
            kept.end = span.start;
        }
    }
    return kept;
}

bool nbp_take_prefix(nbp_span *rest, const char *prefix) {
    size_t size_bytes = strlen(prefix);
    if (nbp_span_bytes(*rest) < size_bytes || memcmp(rest->start, prefix, size_bytes) != 0) {
        return false;
    }
    rest->start += size_bytes;
    return true;
}

uint32_t nbp_take_character(nbp_span *rest) {
    uint32_t code_point = (unsigned char)*rest->start++;
    int following = (code_point >= 0xc0) + (code_point >= 0xe0) + (code_point >= 0xf0);
    if (following) {
        code_point &= 0x3fU >> following;
    }
    while (following-- && !nbp_span_is_empty(*rest) && (*rest->start & 0xc0) == 0x80) {
        code_point = code_point << 6 | (*rest->start++ & 0x3f);
    }
    return code_point;
}

nbp_span nbp_take_while(nbp_span *rest, nbp_character_test *test) {
    const char *start = rest->start;
    for (nbp_span ahead = *rest; !nbp_span_is_empty(ahead) && test(nbp_take_character(&ahead));) {
        *rest = ahead;
    }
    return (nbp_span){start, rest->start};
}

nbp_span nbp_take_until(nbp_span *rest, char stop) {
    const char *found = memchr(rest->start, stop, nbp_span_bytes(*rest));
    nbp_span taken = {rest->start, found ? found : rest->end};
    rest->start = taken.end;
    return taken;
}

nbp_span nbp_take_line(nbp_span *rest) {
    const char *start = rest->start;
    while (!nbp_span_is_empty(*rest) && *rest->start != '\r' && *rest->start != '\n') {
        rest->start++;
    }
    nbp_take_prefix(rest, "\r");
    nbp_take_prefix(rest, "\n");
    return (nbp_span){start, rest->start};
}

size_t nbp_take_blank_lines(nbp_span *rest) {
    size_t count = 0;
    for (nbp_span ahead = *rest; !nbp_span_is_empty(ahead); *rest = ahead, count++) {
        if (!nbp_span_is_empty(nbp_span_strip_start(nbp_take_line(&ahead)))) {
            break;
        }
    }
    return count;
}
