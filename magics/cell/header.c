#include "magics/cell/header.h"

#include "magics/cell/line_map.h"

static const char *const our_magics[] = {"profile", "line_profile"};

typedef struct {
    const nbp_interpreter *interpreter;
    nbp_error *error;
    nbp_span rest;    /* what has not been read yet */
    nbp_text cleaned; /* holds `rest`, once that has been cleaned */
} reader;

/* A cell magic's call. */
typedef struct {
    nbp_span name, line, body;
} call;

static bool rewrite(reader *in, nbp_rewrite *function, nbp_span text, nbp_text *out) {
    return function(in->interpreter->context, text, out, in->error) &&
           (!out->failed || nbp_fail_memory(in->error));
}

static bool clean_rest(reader *in) {
    nbp_text cleaned = {0};
    bool done = rewrite(in, in->interpreter->clean, in->rest, &cleaned);
    nbp_text_free(&in->cleaned);
    in->cleaned = cleaned;
    in->rest = nbp_span_of_text(&cleaned);
    return done;
}

/* The name of our magic on the first line of `text`, or NULL. Sets `line` to what follows it. */
static const char *our_magic(nbp_span text, nbp_span *line) {
    nbp_span first = nbp_span_strip_end(nbp_take_line(&text));
    for (size_t at = 0; at < NBP_COUNT(our_magics); at++) {
        *line = first;
        if (nbp_take_prefix(line, "%%") && nbp_take_prefix(line, our_magics[at]) &&
            (nbp_span_is_empty(*line) || !nbp_span_is_empty(nbp_take_while(line, nbp_is_space)))) {
            return our_magics[at];
        }
    }
    return NULL;
}

static void add_blank_lines(nbp_text *out, size_t count) {
    while (count--) {
        nbp_text_add(out, "\n");
    }
}

/* Reads up to the body. Appends a comment or a blank line to `comments` for each line read. */
static bool read_header(reader *in, nbp_magics *magics, nbp_text *comments) {
    for (;;) {
        add_blank_lines(comments, nbp_take_blank_lines(&in->rest));
        nbp_span line;
        /* IPython looks for pasted code at the top of a cell only, so the body is cleaned by
         * itself, as it would be alone. That may uncover another magic. */
        if (!our_magic(in->rest, &line) && !clean_rest(in)) {
            return false;
        }
        const char *name = our_magic(in->rest, &line);
        if (!name) {
            return !comments->failed || nbp_fail_memory(in->error);
        }
        nbp_magic *magic = nbp_array_push(magics);
        if (!magic) {
            return nbp_fail_memory(in->error);
        }
        magic->name = name;
        nbp_span_append(&magic->line, line);
        if (magic->line.failed) {
            return nbp_fail_memory(in->error);
        }
        nbp_text_add(comments, NBP_CELL_MARKER " ");
        nbp_span_append(comments, nbp_take_line(&in->rest));
    }
}

/* Whether the rest starts with a cell magic. `%%name?` only asks for help. */
static bool find_call(const reader *in, call *found) {
    nbp_span body = in->rest, line = nbp_span_strip_end(nbp_take_line(&body));
    if (!nbp_take_prefix(&line, "%%")) {
        return false;
    }
    nbp_span after_word = line, word = nbp_take_while(&after_word, in->interpreter->is_word);
    nbp_span name = nbp_take_until(&line, ' ');
    nbp_take_prefix(&line, " ");
    *found = (call){name, line, body};
    return nbp_span_is_empty(word) || !nbp_span_starts_with(after_word, "?");
}

static bool write_call(reader *in, call magic, nbp_text *out) {
    const nbp_span arguments[] = {magic.name, magic.line, magic.body};
    for (size_t at = 0; at < NBP_COUNT(arguments); at++) {
        nbp_text_add(out, at ? ", " : "get_ipython().run_cell_magic(");
        if (!rewrite(in, in->interpreter->quote, arguments[at], out)) {
            return false;
        }
    }
    nbp_text_add(out, ")\n");
    return true;
}

static void keep_first(nbp_magics *magics, size_t count) {
    while (magics->count > count) {
        nbp_text_free(&magics->items[--magics->count].line);
    }
}

/* Follows a stack such as %%time, %%profile, %%time, %%line_profile down from the rest. */
static bool read_magics_below(reader *in, nbp_magics *magics) {
    call below;
    while (find_call(in, &below) && nbp_span_equals(below.name, nbp_span_of("time"))) {
        size_t earlier = magics->count;
        nbp_text unused = {0};
        in->rest = below.body;
        bool done = read_header(in, magics, &unused);
        nbp_text_free(&unused);
        if (nbp_span_is_empty(in->rest)) {
            keep_first(magics, earlier); /* without a body, they will not run */
        }
        if (!done || magics->count == earlier) {
            return done;
        }
    }
    return true;
}

static bool has_code(nbp_span body) {
    while (!nbp_span_is_empty(body)) {
        nbp_span line = nbp_span_strip_start(nbp_take_line(&body));
        if (!nbp_span_is_empty(line) && *line.start != '#') {
            return true;
        }
    }
    return false;
}

/* Whether the body must become Python before IPython gets it. A lone line may be a magic without
 * its %, but not once our comments are above it. Joining continued lines would move later ones. */
static bool needs_early_translation(nbp_span body) {
    nbp_span after_first = body;
    nbp_take_line(&after_first);
    return nbp_span_is_empty(after_first) || nbp_span_contains(body, "\\\n");
}

static bool write_body(reader *in, nbp_translation *out) {
    call other;
    if (find_call(in, &other)) {
        nbp_span_append(&out->other_magic, other.name);
        return write_call(in, other, &out->python) &&
               (!out->magics.count || read_magics_below(in, &out->magics_below));
    }
    if (has_code(in->rest) && needs_early_translation(in->rest)) {
        return rewrite(in, in->interpreter->to_python, in->rest, &out->python);
    }
    nbp_span_append(&out->python, in->rest);
    if (!has_code(in->rest)) {
        /* Something to run, so that the options are checked and there is a report. */
        nbp_text_add(&out->python, "pass\n");
    }
    return true;
}

bool nbp_translate(nbp_translation *translation, nbp_span text, size_t lines_above,
                   const nbp_interpreter *interpreter, nbp_error *error) {
    reader in = {interpreter, error, .rest = text};
    nbp_magics *magics = &translation->magics;
    nbp_text *python = &translation->python, comments = {0};
    add_blank_lines(&comments, lines_above);
    bool done = read_header(&in, magics, &comments);
    if (done && magics->count && nbp_span_is_empty(in.rest)) {
        nbp_span name = nbp_span_of(magics->items[magics->count - 1].name);
        keep_first(magics, 0);
        done = write_call(&in, (call){name, in.rest, in.rest}, python);
    } else if (done) {
        nbp_span top = comments.size_bytes ? nbp_span_of_text(&comments) : nbp_span_of("\n");
        nbp_text_add(python, nbp_span_starts_with(top, NBP_CELL_MARKER) ? "" : NBP_CELL_MARKER);
        nbp_span_append(python, top);
        done = write_body(&in, translation);
    }
    nbp_text_free(&comments);
    nbp_text_free(&in.cleaned);
    return done && (!(python->failed || translation->other_magic.failed) || nbp_fail_memory(error));
}

void nbp_translation_free(nbp_translation *translation) {
    keep_first(&translation->magics, 0);
    keep_first(&translation->magics_below, 0);
    nbp_array_free(&translation->magics);
    nbp_array_free(&translation->magics_below);
    nbp_text_free(&translation->python);
    nbp_text_free(&translation->other_magic);
}
