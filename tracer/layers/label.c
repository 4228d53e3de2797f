#include "tracer/layers/label.h"

#include "base/utf8.h"

#include <string.h>

void nbp_label_set(nbp_label *label, const char *string) {
    label->size_bytes = 0;
    nbp_label_add(label, string);
}

void nbp_label_add(nbp_label *label, const char *string) {
    if (nbp_label_is_full(label)) {
        return;
    }
    size_t size = label->size_bytes;
    while (*string && size < NBP_LABEL_BYTES) {
        label->text[size++] = *string++;
    }
    label->text[size] = '\0';
    label->size_bytes = size;
    if (*string) {
        memcpy(label->text + nbp_utf8_whole_bytes(label->text, size), "...", sizeof "...");
        label->size_bytes = NBP_LABEL_BYTES + 1;
    }
}

void nbp_label_add_integer(nbp_label *label, int64_t number) {
    char digits[24], *first = digits + sizeof digits;
    uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
    *--first = '\0';
    do {
        *--first = (char)('0' + left % 10);
    } while (left /= 10);
    if (number < 0) {
        *--first = '-';
    }
    nbp_label_add(label, first);
}

static uint64_t stir(uint64_t key) {
    key *= UINT64_C(0x9e3779b97f4a7c15);
    return key ^ key >> 29;
}

uint64_t nbp_label_key(uint64_t scope, const char *string) {
    size_t left = strlen(string);
    uint64_t key = stir(stir(scope) + left), word;
    for (; left >= sizeof word; left -= sizeof word, string += sizeof word) {
        memcpy(&word, string, sizeof word);
        key = stir(stir(key ^ word));
    }
    word = 0;
    memcpy(&word, string, left);
    return stir(key ^ word);
}
