/* What line_profiler dumps and loads: a pickle of LineStats(timings, unit), where timings maps
 * (file, first line, name) to a list of (line, hits, time). Pickle protocol 2; see pickletools.
 *
 * Each function, method and class gets a key, with line_profiler's own name and first line for it.
 * Of anything else line_profiler shows only one line, so each other statement gets a key too. */
#include "magics/export/formats.h"

#include "magics/export/binary.h"

#include <ctype.h>
#include <stdlib.h>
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

static bool is_decorator(const nbp_line_row *row) {
    return row->source[indent_of(row)] == '@';
}

static bool follows(const nbp_line_row *row) {
    return row->file == row[-1].file && row->line == row[-1].line + 1;
}

/* Whether `row` goes on with the statement that began at `start`. Rows hold no syntax tree, so a
 * row without hits is judged by its looks. Blank lines, comments and the text of a long string go
 * on. */
static bool continues(const nbp_line_row *start, const nbp_line_row *row) {
    if (!follows(row) || row->hits > 0 || defined_name(row)) {
        return false;
    }
    const char *code = row->source + indent_of(row);
    bool is_word = isalpha((unsigned char)*code) || *code == '_';
    bool is_code = is_word && (row->figures.total_ns > 0 || code[strlen(code) - 1] == ':');
    return indent_of(row) > indent_of(start) || !(is_code || is_decorator(row));
}

/* A statement, and for one that has a key, the later statements under that key. */
typedef struct statement statement;
struct statement {
    const nbp_line_row *row;
    int64_t time_ns;
    const statement *definition; /* the `def` or `class` that its key is named after, or NULL */
    statement *outer;            /* for a definition: the one that it stands in */
    statement *next, *last;      /* `last` is NULL unless it has a key */
};

static size_t find_statements(const nbp_profile *profile, statement *statements) {
    size_t count = 0;
    for (size_t at = 0; at < profile->lines.count; at++) {
        const nbp_line_row *row = &profile->lines.items[at];
        if (!count || !continues(statements[count - 1].row, row)) {
            statements[count++].row = row;
        }
        statements[count - 1].time_ns += nbp_or_zero(row->figures.total_ns);
    }
    return count;
}

static void append(statement *key, statement *added) {
    key->last = key->last->next = added;
}

static void assign_keys(statement *statements, size_t count) {
    statement *open = NULL;      /* the key of the innermost definition */
    statement *decorated = NULL; /* the first of the decorators just above */
    for (statement *each = statements; each < statements + count; each++) {
        if (each > statements && !follows(each->row)) {
            open = decorated = NULL;
        }
        while (open && indent_of(each->row) <= indent_of(open->row)) {
            open = open->outer;
        }
        bool is_definition = defined_name(each->row);
        bool is_head = is_definition || is_decorator(each->row);
        statement *key = is_head ? decorated : open;
        if (key) {
            append(key, each);
        } else {
            key = each->last = each;
            key->outer = open;
        }
        decorated = is_head && !is_definition ? key : NULL;
        if (is_definition) {
            key->definition = each;
            open = key;
        }
    }
}

/* As in __qualname__. Python allows 100 levels of indentation, but a damaged file may have more. */
static void add_name(nbp_text *name, const statement *key, int levels_left) {
    if (key->outer && levels_left) {
        add_name(name, key->outer, levels_left - 1);
        const nbp_line_row *outer = key->outer->definition->row;
        nbp_text_add(name, outer->source[indent_of(outer)] == 'c' ? "." : ".<locals>.");
    }
    const char *own = key->definition ? defined_name(key->definition->row) : "<module>";
    own += strspn(own, " \t");
    nbp_text_append(name, own, strcspn(own, "(:[ \t"));
}

static void add_key(nbp_text *out, const statement *key) {
    enum {
        MOST_LEVELS = 100
    };
    nbp_text name = {0};
    add_name(&name, key, MOST_LEVELS);
    nbp_binary_add_string(out, "X", key->row->file);
    add_integer(out, key->row->line);
    nbp_binary_add_string(out, "X", nbp_text_string(&name));
    nbp_text_add(out, TUPLE3);
    out->failed |= name.failed;
    nbp_text_free(&name);
}

/* line_profiler divides by hits. A line that has time and no count, such as a one-line `def` from
 * before the profile, ran at least once. */
static void add_block(nbp_text *out, const statement *key) {
    bool is_open = false;
    for (const statement *each = key; each; each = each->next) {
        if (each->row->hits <= 0 && !each->time_ns) {
            continue;
        }
        if (!is_open) {
            add_key(out, key);
            nbp_text_add(out, "]" MARK);
            is_open = true;
        }
        add_integer(out, each->row->line);
        add_integer(out, each->row->hits > 0 ? each->row->hits : 1);
        add_integer(out, each->time_ns);
        nbp_text_add(out, TUPLE3);
    }
    nbp_text_add(out, is_open ? "e" : ""); /* APPENDS */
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
    statement *statements = calloc(profile->lines.count, sizeof *statements);
    if (!statements) {
        return nbp_fail_memory(error);
    }
    size_t count = find_statements(profile, statements);
    assign_keys(statements, count);
    /* PROTO 2, GLOBAL, EMPTY_DICT */
    nbp_text_add(out, "\x80\x02"
                      "cline_profiler._line_profiler\nLineStats\n}" MARK);
    for (size_t at = 0; at < count; at++) {
        if (statements[at].last) {
            add_block(out, &statements[at]);
        }
    }
    free(statements);
    /* SETITEMS, FLOAT, REDUCE, STOP */
    nbp_text_add(out, "uF1e-09\n" TUPLE2 "R.");
    return true;
}
