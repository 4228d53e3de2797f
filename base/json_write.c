#include "base/json_write.h"

#include "base/utf8.h"

#include <string.h>

/* The letter that follows the backslash. A control character without one is written as \u00XX. */
typedef char escape_letters[0x80];

/* The length of the character at `at`, if JSON takes it as it is; else 0. */
static size_t plain_bytes(const char *at, size_t left_bytes) {
    unsigned char first = (unsigned char)*at;
    return first < 0x80 ? first >= ' ' && first != '"' && first != '\\'
                        : nbp_utf8_character_bytes(at, left_bytes);
}

/* Whether 16 bytes are all ASCII that needs no escape. Images and tables mostly are. */
static bool is_plain_block(const char *at) {
    signed char block __attribute__((vector_size(16)));
    uint64_t halves[2];
    memcpy(&block, at, sizeof block);
    block = (block < ' ') | (block == '"') | (block == '\\');
    memcpy(halves, &block, sizeof halves);
    return !(halves[0] | halves[1]);
}

static void add_escape(nbp_text *json, unsigned char byte, const escape_letters letters) {
    if (byte >= 0x80) {
        nbp_text_add(json, NBP_UTF8_REPLACEMENT);
    } else if (letters[byte]) {
        nbp_text_append(json, (char[]){'\\', letters[byte]}, 2);
    } else {
        nbp_text_format(json, "\\u%04x", byte);
    }
}

static void quote(nbp_text *json, const char *bytes, size_t size_bytes,
                  const escape_letters letters) {
    size_t copied = 0, at = 0;
    nbp_text_append(json, "\"", 1);
    while (at < size_bytes) {
        if (size_bytes - at >= 16 && is_plain_block(bytes + at)) {
            at += 16;
            continue;
        }
        for (size_t block_end = at + 16; at < block_end && at < size_bytes;) {
            size_t plain = plain_bytes(bytes + at, size_bytes - at);
            if (plain) {
                at += plain;
            } else {
                nbp_text_append(json, bytes + copied, at - copied);
                add_escape(json, (unsigned char)bytes[at], letters);
                copied = ++at;
            }
        }
    }
    nbp_text_append(json, bytes + copied, at - copied);
    nbp_text_append(json, "\"", 1);
}

void nbp_json_quote(nbp_text *json, const char *bytes, size_t size_bytes) {
    static const escape_letters letters = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    quote(json, bytes, size_bytes, letters);
}

void nbp_json_add_string(nbp_text *json, const char *string) {
    static const escape_letters letters = {['"'] = '"', ['\\'] = '\\'};
    quote(json, string, strlen(string), letters);
}

/* A timeline has millions of these, and printf would be most of the time to write it. */
void nbp_json_add_integer(nbp_text *json, int64_t number) {
    char digits[sizeof "-9223372036854775808"];
    char *end = digits + sizeof digits, *at = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--at = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0) {
        *--at = '-';
    }
    nbp_text_append(json, at, (size_t)(end - at));
}
