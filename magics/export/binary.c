#include "magics/export/binary.h"

#include "base/utf8.h"

void nbp_binary_add_bits(nbp_text *out, uint64_t bits, size_t size_bytes) {
    for (size_t at = 0; at < size_bytes; at++) {
        char byte = (char)(bits >> 8 * at);
        nbp_text_append(out, &byte, 1);
    }
}

void nbp_binary_add_string(nbp_text *out, const char *tag, const char *string) {
    nbp_text valid = {0};
    nbp_text_add_utf8(&valid, string);
    nbp_text_add(out, tag);
    nbp_binary_add_bits(out, valid.size_bytes, 4);
    nbp_text_append(out, nbp_text_string(&valid), valid.size_bytes);
    out->failed |= valid.failed;
    nbp_text_free(&valid);
}
