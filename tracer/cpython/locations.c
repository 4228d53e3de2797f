#include "tracer/cpython/locations.h"

enum {
    FIRST_ONE_LINE_FORM = 10, /* those before it are the short forms */
    NO_COLUMNS_FORM = 13,
    LONG_FORM = 14,
    MOST_LINES = 1 << 30,
};

typedef struct {
    const uint8_t *at, *end;
} reader;

static int32_t read_byte(reader *from) {
    return from->at < from->end ? *from->at++ : 0;
}

/* Six bits to a byte, the lowest first. The seventh says that more follow. */
static int32_t read_unsigned(reader *from) {
    int32_t value = 0, byte = 64;
    for (int shift = 0; (byte & 64) && shift <= 24; shift += 6) {
        byte = read_byte(from);
        value |= (byte & 63) << shift;
    }
    return value;
}

static int32_t read_signed(reader *from) {
    int32_t value = read_unsigned(from);
    return value & 1 ? -(value >> 1) : value >> 1;
}

static nbp_location read_entry(reader *from, int form, int32_t line) {
    nbp_location found = {line, -1, -1};
    if (form < FIRST_ONE_LINE_FORM) {
        int32_t byte = read_byte(from);
        found.column = form * 8 + (byte >> 4 & 7);
        found.end_column = found.column + (byte & 15);
    } else if (form < NO_COLUMNS_FORM) {
        found.line += form - FIRST_ONE_LINE_FORM;
        found.column = read_byte(from);
        found.end_column = read_byte(from);
    } else if (form <= LONG_FORM) {
        found.line += read_signed(from);
    }
    if (form == LONG_FORM) {
        int32_t more_lines = read_unsigned(from);
        found.column = read_unsigned(from) - 1;
        int32_t end_column = read_unsigned(from) - 1;
        found.end_column = more_lines ? -1 : end_column;
    }
    return found;
}

nbp_location nbp_location_of(const uint8_t *table, size_t size_bytes, int32_t first_line,
                             size_t unit) {
    reader from = {table, table + size_bytes};
    nbp_location found = {first_line, -1, -1};
    for (size_t end_unit = 0; from.at < from.end && found.line >= 0 && found.line < MOST_LINES;) {
        int32_t head = read_byte(&from);
        found = read_entry(&from, head >> 3 & 15, found.line);
        end_unit += (size_t)(head & 7) + 1;
        if (unit < end_unit && found.line > 0) {
            return found;
        }
    }
    return (nbp_location){first_line, -1, -1};
}
