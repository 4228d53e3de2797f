/* What line_profiler dumps and loads: a pickle of LineStats(timings, unit), where timings maps
 * (file, first line, name) to a list of (line, hits, time). Pickle protocol 2; see pickletools.
 *
 * For each key line_profiler shows a function or a class whole, but of anything else only one line.
 * So each statement outside those gets a key of its own. */
#include "magics/export/formats.h"

#include "magics/export/binary.h"

#include <string.h>

#define MARK "("
#define TUPLE2 "\x86"
#define TUPLE3 "\x87"

static void add_integer(nbp_text *out, int64_t number) {
    nbp_text_add(out, "\x8a\x08"); /* LONG1, of eight bytes */
    nbp_binary_add_bits(out, (uint64_t)number, 8);
}

static size_t indent_of(const nbp_line_row *row) {
    return strspn(row->source, " \t");
}

/* Where the name starts, if the line begins a function or a class. */
static const char *defined_name(const nbp_line_row *row) {
    static const char *const keywords[] = {"def ", "async def ", "class "};
    const char *code = row->source + indent_of(row);
    for (size_t at = 0; at < NBP_COUNT(keywords); at++) {
        if (strncmp(code, keywords[at], strlen(keywords[at])) == 0) {
            return code + strlen(keywords[at]);
        }
    }
    return NULL;
}

static bool starts_statement(const nbp_line_row *row) {
    const char *code = row->source + indent_of(row);
    return row->hits > 0 || defined_name(row) || strncmp(code, "else:", strlen("else:")) == 0 ||
           strncmp(code, "finally:", strlen("finally:")) == 0;
}

static const nbp_line_row *block_end(const nbp_line_row *first, const nbp_line_row *end) {
    const nbp_line_row *row = first + 1;
    bool has_body = defined_name(first) != NULL;
    while (row < end && row->file == first->file && row->line == row[-1].line + 1 &&
           (!starts_statement(row) || (has_body && indent_of(row) > indent_of(first)))) {
        row++;
    }
    return row;
}

static void add_key(nbp_text *out, const nbp_line_row *first) {
    const char *defined = defined_name(first);
    nbp_text name = {0};
    nbp_text_format(&name, "%.*s", (int)strcspn(defined ? defined : "<module>", "(:["),
                    defined ? defined : "<module>");
    nbp_binary_add_string(out, "X", first->file);
    add_integer(out, first->line);
    nbp_binary_add_string(out, "X", nbp_text_string(&name));
    nbp_text_add(out, TUPLE3);
    out->failed |= name.failed;
    nbp_text_free(&name);
}

/* line_profiler divides by hits, so a line with none gives its time to its statement's line. */
static void add_block(nbp_text *out, const nbp_line_row *row, const nbp_line_row *end) {
    const nbp_line_row *first = row;
    while (row < end && row->hits <= 0) {
        row++;
    }
    if (row == end) {
        return;
    }
    add_key(out, first);
    nbp_text_add(out, "]" MARK);
    while (row < end) {
        add_integer(out, row->line);
        add_integer(out, row->hits);
        int64_t time_ns = 0;
        do {
            time_ns += nbp_or_zero(row++->figures.total_ns);
        } while (row < end && row->hits <= 0);
        add_integer(out, time_ns);
        nbp_text_add(out, TUPLE3);
    }
    nbp_text_add(out, "e"); /* APPENDS */
}

bool nbp_export_lprof(const nbp_profile *profile, const char *view, nbp_text *out,
                      nbp_error *error) {
    (void)view;
    bool has_hits = false;
    for (size_t at = 0; at < profile->lines.count; at++) {
        has_hits |= profile->lines.items[at].hits != NBP_NONE;
    }
    if (!has_hits) {
        return nbp_fail(error, NBP_ERROR_VALUE,
                        "line_profiler needs each line's hits, which this profile lacks; record it "
                        "without --sample");
    }
    /* PROTO 2, GLOBAL, EMPTY_DICT */
    nbp_text_add(out, "\x80\x02"
                      "cline_profiler._line_profiler\nLineStats\n}" MARK);
    const nbp_line_row *end = profile->lines.items + profile->lines.count;
    for (const nbp_line_row *first = profile->lines.items, *next; first < end; first = next) {
        next = block_end(first, end);
        add_block(out, first, next);
    }
    /* SETITEMS, FLOAT, REDUCE, STOP */
    nbp_text_add(out, "uF1e-09\n" TUPLE2 "R.");
    return true;
}
