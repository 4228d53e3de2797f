/* The opening: the wall time, where most of it went, and what else the figures show. */
#include <stdlib.h>
#include <string.h>

#include "magics/report/findings/advice.h"
#include "magics/report/findings/remarks.h"
#include "magics/report/format/locations.h"
#include "magics/report/views/layer_tree.h"
#include "magics/report/views/parts.h"

/* Appends "; 82% went to ". False where the part is too small to be worth naming. */
static bool add_share(nbp_text *sentence, int64_t part_ns, int64_t whole_ns, const char *of) {
    /* Most of a shorter run passes between its statements, so a minor part of it says nothing. */
    enum {
        BRIEF_RUN_NS = 1000000
    };
    bool is_minor = part_ns < whole_ns / 3;
    if (part_ns <= whole_ns / 100 || (is_minor && whole_ns < BRIEF_RUN_NS)) {
        return false;
    }
    nbp_text_format(sentence, "; %s" NBP_STRONG("%s") "%s%s went to ",
                    is_minor ? "the largest part, " : "", nbp_as_share(part_ns, whole_ns).text, of,
                    is_minor ? "," : "");
    return true;
}

/* Returns the line's index. */
static size_t add_line(nbp_text *sentence, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    const nbp_line_row *top = profile->lines.items;
    for (size_t at = 0; at < profile->lines.count; at++) {
        const nbp_line_row *row = &profile->lines.items[at];
        top = row->figures.self_ns > top->figures.self_ns ? row : top;
    }
    if (add_share(sentence, top->figures.self_ns, totals->whole_ns, "")) {
        nbp_text_format(sentence, NBP_STRONG("%s") ", " NBP_CODE("%s"),
                        nbp_location(nbp_home_file(profile), top->file, top->line).text,
                        nbp_quote(top->source).text);
        if (top->hits > 1) {
            nbp_text_format(sentence, ", which ran %s times", nbp_as_count(top->hits).text);
        }
    }
    return (size_t)(top - profile->lines.items);
}

/* A decorator's wrapper has a name that means nothing to its caller. */
static bool is_entry(const nbp_function_row *function) {
    return function->is_own <= 0 && !(function->name && strstr(function->name, "<locals>"));
}

typedef struct {
    int64_t entry; /* the function that is blamed for the path */
    bool is_under_own_code;
} path_blame;

/* A library's inner functions are nothing that the user can change, so their time is blamed on the
 * call that entered the library. Returns the time under the user's own code. */
static int64_t find_entries(const nbp_profile *profile, path_blame *paths) {
    const nbp_function_row *functions = profile->functions.items;
    int64_t own_ns = 0;
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        const path_blame *parent = path->parent >= 0 ? &paths[path->parent] : NULL;
        bool is_own = functions[path->function].is_own > 0;
        bool is_inner = parent && !is_own && is_entry(&functions[parent->entry]);
        paths[at] = (path_blame){is_inner ? parent->entry : path->function,
                                 is_own || (parent && parent->is_under_own_code)};
        own_ns = paths[at].is_under_own_code ? nbp_plus(own_ns, path->self_ns) : own_ns;
    }
    return own_ns;
}

/* Returns the time that the blamed times are parts of. */
static int64_t blame(const nbp_totals *totals, int64_t *blamed_ns, path_blame *paths) {
    const nbp_profile *profile = totals->profile;
    int64_t own_ns = find_entries(profile, paths);
    bool own_only = nbp_own_code_explains(totals, own_ns);
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        if (!own_only || paths[at].is_under_own_code) {
            int64_t *sum_ns = &blamed_ns[paths[at].entry];
            *sum_ns = nbp_plus(*sum_ns, profile->call_paths.items[at].self_ns);
        }
    }
    for (size_t at = 0; !own_only && at < profile->functions.count; at++) {
        blamed_ns[at] = nbp_larger(blamed_ns[at], profile->functions.items[at].figures.self_ns);
    }
    return own_only ? nbp_larger(totals->run_ns, own_ns) : totals->whole_ns;
}

/* Returns the function's index. */
static size_t add_function(nbp_writer *writer, nbp_text *sentence, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    int64_t *blamed_ns = nbp_scratch(writer, profile->functions.count, sizeof *blamed_ns);
    path_blame *paths = nbp_scratch(writer, profile->call_paths.count, sizeof *paths);
    size_t top = 0;
    if (blamed_ns && paths) {
        int64_t whole_ns = blame(totals, blamed_ns, paths);
        for (size_t at = 0; at < profile->functions.count; at++) {
            top = blamed_ns[at] > blamed_ns[top] ? at : top;
        }
        const nbp_function_row *row = &profile->functions.items[top];
        if (add_share(sentence, blamed_ns[top], whole_ns, "")) {
            nbp_text_format(sentence, NBP_STRONG(NBP_CODE("%s")), nbp_short_name(row->name).text);
            if (blamed_ns[top] - row->figures.self_ns > blamed_ns[top] / 10) {
                nbp_text_add(sentence, " and the library code under it");
            }
            if (row->calls > 1) {
                nbp_text_format(sentence, ", in %s calls", nbp_as_count(row->calls).text);
            }
        }
    }
    free(blamed_ns);
    free(paths);
    return top;
}

static void add_layer_type(nbp_writer *writer, nbp_text *sentence, const nbp_totals *totals) {
    nbp_layer_tree tree = {0};
    writer->out->failed |= !nbp_layer_tree_build(&tree, totals->profile, false);
    if (tree.types.count &&
        add_share(sentence, tree.types.items[0].key, tree.whole_ns,
                  tree.by_device ? " of the layers' device time" : " of the layers' time")) {
        const char *type = tree.types.items[0].name;
        if (strcmp(type, "(outside any module)") == 0) {
            nbp_text_add(sentence, NBP_STRONG("ops outside any module"));
        } else {
            nbp_text_format(sentence, NBP_STRONG(NBP_CODE("%s")), type);
        }
    }
    nbp_layer_tree_free(&tree);
}

void nbp_write_headline(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    nbp_report_view view = writer->request->view;
    if (profile->wall_ns <= 0) {
        static const char nothing[] = "Nothing was recorded";
        if (!profile->notes.count || !strstr(profile->notes.items[0], nothing)) {
            nbp_say(writer, NBP_SAY_LEAD, "%s.", nothing);
        }
        return;
    }
    nbp_text sentences = {0};
    nbp_text_format(&sentences, "Took " NBP_STRONG("%s"), nbp_as_time(profile->wall_ns).text);
    nbp_text_add(&sentences, profile->per_rank.count > 1 ? " over all ranks" : "");
    void (*advise)(nbp_text *, const nbp_totals *, size_t) = NULL;
    size_t named = 0;
    if (profile->lines.count && (view == NBP_SHOW_ALL || view == NBP_SHOW_LINES)) {
        named = add_line(&sentences, totals);
        advise = nbp_advise_on_lines;
    } else if (profile->layers.count) {
        add_layer_type(writer, &sentences, totals);
    } else if (profile->functions.count) {
        named = add_function(writer, &sentences, totals);
        advise = nbp_advise_on_functions;
    }
    nbp_text_add(&sentences, ".");
    if (!nbp_add_remarks(&sentences, totals) && advise) {
        advise(&sentences, totals, named);
    }
    nbp_say_text(writer, NBP_SAY_LEAD, &sentences);
}
