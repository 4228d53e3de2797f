/* A cell, through its header, the stacking rules and the line map. */
#include "magics/cell/header.h"
#include "magics/cell/line_map.h"
#include "magics/cell/stacking.h"
#include "magics/cell/variables.h"
#include "tests/fuzz/target.h"
#include "tests/unit/cell/interpreter_double.h"

static nbp_spans split(nbp_span text) {
    nbp_spans lines = {0};
    while (!nbp_span_is_empty(text)) {
        nbp_span *line = nbp_array_push(&lines);
        REQUIRE(line);
        *line = nbp_take_line(&text);
        REQUIRE(!nbp_span_is_empty(*line) && line->end <= text.end);
    }
    return lines;
}

/* A line without variables stays as it is. */
static void check_variables(nbp_span line) {
    nbp_text out = {0};
    REQUIRE(nbp_expand_variables(line, &interpreter_double, &out, NULL));
    REQUIRE(nbp_span_contains(line, "path") || nbp_span_equals(nbp_span_of_text(&out), line));
    nbp_text_free(&out);
}

/* Each magic was typed, and has become a comment. */
static void check_header(nbp_span text) {
    nbp_translation made = {0};
    REQUIRE(nbp_translate(&made, text, nbp_span_bytes(text) % 3, &interpreter_double, NULL));
    nbp_span python = nbp_span_of_text(&made.python);
    REQUIRE(nbp_span_starts_with(python, NBP_CELL_MARKER) ||
            (!made.magics.count && nbp_span_ends_with(python, "profile', '', '')\n")));
    for (size_t at = 0; at < made.magics.count; at++) {
        REQUIRE(nbp_span_contains(text, made.magics.items[at].name));
        while (!nbp_take_prefix(&python, NBP_CELL_MARKER " %%")) {
            REQUIRE(!nbp_span_is_empty(nbp_take_line(&python)));
        }
        REQUIRE(nbp_take_prefix(&python, made.magics.items[at].name));
    }
    REQUIRE(!made.magics_below.count ||
            nbp_span_equals(nbp_span_of_text(&made.other_magic), nbp_span_of("time")));
    nbp_translation_free(&made);
}

/* The body of a cell magic is found where it was typed. */
static void check_stacking(nbp_span cell) {
    nbp_span body = cell;
    size_t above = nbp_take_blank_lines(&body) + 1;
    bool is_magic = nbp_span_starts_with(nbp_span_strip_start(nbp_take_line(&body)), "%%");
    nbp_span code = body;
    above += nbp_take_blank_lines(&code);
    REQUIRE(nbp_lines_above(body, cell) == (is_magic && !nbp_span_is_empty(code) ? above : 0));
    REQUIRE(!nbp_span_contains(nbp_first_line(cell), "\n"));
    nbp_text restored = {0};
    REQUIRE(nbp_restore_magics(cell, &restored) ==
            nbp_span_starts_with(nbp_span_of_text(&restored), "%%"));
    nbp_text_free(&restored);
}

/* Whatever IPython made of the text, its lines keep their order, and aligning loses none. */
static void check_line_map(nbp_span text) {
    nbp_spans typed = split(text);
    nbp_spans python = split((nbp_span){text.start + nbp_span_bytes(text) / 2, text.end});
    size_t *numbers = calloc(python.count + 1, sizeof *numbers);
    REQUIRE(numbers);
    nbp_line_map_numbers(&python, &typed, numbers + 1);
    nbp_text aligned = {0};
    nbp_line_map_align(&python, &typed, &aligned);
    nbp_span rest = nbp_span_of_text(&aligned);
    for (size_t at = 0; at < python.count; at++) {
        REQUIRE(numbers[at + 1] > numbers[at]);
        size_t size_bytes = nbp_span_bytes(python.items[at]);
        REQUIRE(nbp_span_bytes(rest) >= size_bytes);
        while (
            !nbp_span_equals((nbp_span){rest.start, rest.start + size_bytes}, python.items[at])) {
            REQUIRE(nbp_take_prefix(&rest, "\n") && nbp_span_bytes(rest) >= size_bytes);
        }
        rest.start += size_bytes;
    }
    nbp_text_free(&aligned);
    free(numbers);
    nbp_array_free(&python);
    nbp_array_free(&typed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
    nbp_span text = {(const char *)data, (const char *)data + size_bytes};
    check_variables(text);
    check_header(text);
    check_stacking(text);
    check_line_map(text);
    return 0;
}
