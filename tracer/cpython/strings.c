#include "tracer/cpython/strings.h"

static char *add_utf8(char *end, uint32_t point) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    point = (point >= 0xd800 && point < 0xe000) || point > 0x10ffff ? 0xfffd : point;
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (int left = more; left >= 0; left--) {
        uint32_t bits = point >> 6 * left;
        *end++ = (char)(left == more ? leads[more] | bits : 0x80 | (bits & 0x3f));
    }
    return end;
}

/* The strings of a code object are compact: their characters follow their header. */
bool nbp_string_peek(nbp_peek *peek, const PyObject *string, nbp_utf8_buffer *buffer) {
    PyASCIIObject header;
    if (!nbp_peek_read(peek, string, &header, sizeof header) ||
        header.ob_base.ob_type != nbp_peek_static(peek, &PyUnicode_Type) || !header.state.compact ||
        header.length < 0) {
        return false;
    }
    size_t kind = header.state.kind;
    size_t length = (size_t)Py_MIN(header.length, NBP_MOST_CHARACTERS);
    size_t offset = header.state.ascii ? sizeof(PyASCIIObject) : sizeof(PyCompactUnicodeObject);
    if ((kind != 1 && kind != 2 && kind != 4) ||
        !nbp_peek_read(peek, (const char *)string + offset, buffer->raw, length * kind)) {
        return false;
    }
    char *end = buffer->text;
    for (size_t at = 0; at < length; at++) {
        end = add_utf8(end, PyUnicode_READ(kind, buffer->raw, at));
    }
    *end = '\0';
    return true;
}
