#include "base/text.h"

#include "base/pages.h"
#include "base/shortage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(nbp_text *text, size_t more_bytes) {
    size_t needed = text->size_bytes + more_bytes + 1;
    if (!text->failed && (!text->bytes || needed > text->capacity_bytes)) {
        size_t capacity = needed + needed / 2 + 64;
        char *bytes = nbp_allocated(realloc(text->bytes, capacity));
        if (!bytes) {
            text->failed = true;
            return false;
        }
        nbp_prefer_large_pages(bytes, capacity);
        text->bytes = bytes;
        text->capacity_bytes = capacity;
    }
    return !text->failed;
}

void nbp_text_append(nbp_text *text, const char *bytes, size_t size_bytes) {
    if (reserve(text, size_bytes)) {
        memcpy(text->bytes + text->size_bytes, bytes, size_bytes);
        text->size_bytes += size_bytes;
        text->bytes[text->size_bytes] = '\0';
    }
}

void nbp_text_add(nbp_text *text, const char *string) {
    nbp_text_append(text, string, strlen(string));
}

void nbp_text_vformat(nbp_text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, arguments);
    text->failed |= size < 0;
    if (reserve(text, (size_t)size)) {
        vsnprintf(text->bytes + text->size_bytes, (size_t)size + 1, format, again);
        text->size_bytes += (size_t)size;
    }
    va_end(again);
}

void nbp_text_format(nbp_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nbp_text_vformat(text, format, arguments);
    va_end(arguments);
}

void nbp_text_free(nbp_text *text) {
    free(text->bytes);
    *text = (nbp_text){0};
}
