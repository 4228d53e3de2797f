#include "magics/report/findings/expression.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static bool is_in_name(char byte) {
    return (byte & 0x80) || byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool is_quote(char byte) {
    return byte == '"' || byte == '\'';
}

static bool starts_with(const char *at, const char *end, const char *word) {
    return (size_t)(end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

static void copy(char *to, const char *start, const char *end) {
    snprintf(to, NBP_EXPRESSION_BYTES, "%.*s", (int)(end - start), start);
}

/* Steps over one byte, or over a whole string or pair of brackets. */
static const char *step(const char *at, const char *end) {
    size_t depth = 0;
    char quote = 0;
    do {
        if (quote && *at == '\\' && at + 1 < end) {
            at++;
        } else if (quote || is_quote(*at)) {
            quote = (char)(!quote ? *at : *at == quote ? 0 : quote);
        } else if (strchr("([{", *at)) {
            depth++;
        } else if (depth && strchr(")]}", *at)) {
            depth--;
        }
    } while (++at < end && (depth || quote));
    return at;
}

/* The bracket that opens the arguments. NULL if the expression is no call, like `a + f(x)`. */
static const char *find_arguments(const char *start, const char *end) {
    const char *last = NULL;
    for (const char *at = start; at < end; at = step(at, end)) {
        if (!is_in_name(*at) && !strchr(".([{'\"", *at)) {
            return NULL;
        }
        last = at;
    }
    return last && last > start && *last == '(' ? last : NULL;
}

static void read_call(nbp_expression *expression, const char *source, const char *start,
                      const char *end) {
    const char *statement = source + strspn(source, " \t");
    bool is_first = start == statement;
    if (starts_with(start, end, "await ")) {
        start += strlen("await ");
    }
    const char *arguments = find_arguments(start, end), *name = arguments;
    if (!arguments) {
        return;
    }
    /* In a chain over several lines, Python's span starts at the method's name. */
    while (name > source && (is_in_name(name[-1]) || name[-1] == '.')) {
        name--;
    }
    copy(expression->call, name, arguments);
    const char *rest = end + strspn(end, " \t;");
    expression->is_whole_line = is_first && name == start && (!*rest || *rest == '#');
}

static void read_container(nbp_expression *expression, const char *start, const char *end) {
    /* A loop's span may start at its keyword, and a test for a substring starts with a string. */
    if (starts_with(start, end, "for ") || starts_with(start, end, "async ") || is_quote(*start)) {
        return;
    }
    for (const char *at = start; at < end; at = step(at, end)) {
        if (starts_with(at, end, " for ")) {
            return;
        }
        if (starts_with(at, end, " in ")) {
            copy(expression->container, at + strlen(" in "), end);
            return;
        }
    }
}

static void read_target(nbp_expression *expression, const char *source, const char *start) {
    const char *statement = source + strspn(source, " \t");
    for (const char *at = statement; at < start; at = step(at, start)) {
        if (*at == '=' || *at == ' ') {
            at += strspn(at, " ");
            if (at[0] == '=' && at[1] != '=') {
                const char *end = at;
                while (end > statement && end[-1] == ' ') {
                    end--;
                }
                copy(expression->target, statement, end);
            }
            return;
        }
    }
}

nbp_expression nbp_expression_of(const nbp_frame_row *frame) {
    nbp_expression expression = {0};
    int64_t size = (int64_t)strlen(frame->source);
    int64_t end_column = frame->end_column == NBP_NONE ? size : frame->end_column;
    if (frame->column < 0 || frame->column >= end_column || end_column > size) {
        return expression;
    }
    const char *start = frame->source + frame->column, *end = frame->source + end_column;
    copy(expression.text, start, end);
    /* A loop's fetching of the next item has the span of the call that made the iterator. */
    if (!nbp_matches("*.__@(next|iter)__", frame->callee) ||
        !nbp_matches("*for * in *", frame->source)) {
        read_call(&expression, frame->source, start, end);
    }
    read_container(&expression, start, end);
    read_target(&expression, frame->source, start);
    return expression;
}

const char *nbp_find_name(const char *source, const char *name) {
    for (const char *at = source; *name && (at = strstr(at, name)); at++) {
        if ((at == source || !is_in_name(at[-1])) && !is_in_name(at[strlen(name)])) {
            return at;
        }
    }
    return NULL;
}

bool nbp_matches(const char *pattern, const char *text) {
    /* fnmatch backtracks, so a line of generated code is not worth its time. */
    enum {
        LONGEST_BYTES = 1000
    };
    return text && strnlen(text, LONGEST_BYTES) < LONGEST_BYTES &&
           fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}
