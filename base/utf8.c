#include "base/utf8.h"

size_t nbp_utf8_whole_bytes(const char *bytes, size_t size_bytes) {
    for (size_t back = 1; back <= 3 && back <= size_bytes; back++) {
        unsigned char byte = (unsigned char)bytes[size_bytes - back];
        if ((byte & 0xc0) != 0x80) {
            return nbp_utf8_announced_bytes(byte) > back ? size_bytes - back : size_bytes;
        }
    }
    return size_bytes;
}

void nbp_text_add_utf8(nbp_text *text, const char *string) {
    const char *run = string, *at = string;
    while (*at) {
        size_t size_bytes = nbp_utf8_character_bytes(at, NBP_UTF8_MAX_BYTES);
        if (size_bytes) {
            at += size_bytes;
        } else {
            nbp_text_append(text, run, (size_t)(at - run));
            nbp_text_add(text, NBP_UTF8_REPLACEMENT);
            run = ++at;
        }
    }
    nbp_text_append(text, run, (size_t)(at - run));
}
