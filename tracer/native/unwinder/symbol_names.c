#include "tracer/native/unwinder/symbol_names.h"

#include "base/array.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <demangle.h>

enum {
    /* Longer lists of a template's arguments are left out: they run to thousands of characters. */
    MOST_ARGUMENT_BYTES = 16,
};

static bool skip(const char **text, const char *prefix) {
    bool is_there = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += is_there ? strlen(prefix) : 0;
    return is_there;
}

static const char *after_digits(const char *text) {
    return text + strspn(text, "0123456789");
}

/* Reads a word that has its length in front, as in "5numpy". Returns that length, or 0. */
static size_t read_word(const char **text, const char **word) {
    size_t length = isdigit((unsigned char)**text) ? strtoul(*text, NULL, 10) : 0;
    *word = after_digits(*text);
    if (!length || strnlen(*word, length) < length) {
        return 0;
    }
    *text = *word + length;
    return length;
}

static bool is_word(const char *word, size_t length, const char *wanted) {
    return length == strlen(wanted) && memcmp(word, wanted, length) == 0;
}

/* numba spells the angle brackets of "<locals>" as _3c and _3e. */
static void add_numba_word(nbp_text *name, const char *word, size_t length) {
    const char *inside = word;
    if (length > 6 && skip(&inside, "_3c") && memcmp(word + length - 3, "_3e", 3) == 0) {
        nbp_text_format(name, "<%.*s>", (int)length - 6, inside);
    } else {
        nbp_text_append(name, word, length);
    }
}

/* "_ZN8__main__5rootsB2v1B38c8tJ…Ex" is roots, and "_ZN7cpython8__main__5roots…" what converts its
 * arguments. Tags follow the words, which say how it was compiled. */
static bool add_numba_name(nbp_text *name, const char *symbol) {
    if (strstr(symbol, "__numba_parfor_gufunc_")) {
        nbp_text_add(name, "<parallel loop>");
        return true;
    }
    bool is_wrapper =
        skip(&symbol, "__gufunc__.") || skip(&symbol, "__ufunc__.") || skip(&symbol, "cfunc.");
    if (!skip(&symbol, "_ZN")) {
        return false;
    }
    is_wrapper |= skip(&symbol, "7cpython");
    const char *word, *joint = "";
    for (size_t length; (length = read_word(&symbol, &word));) {
        if (*joint || !is_word(word, length, "__main__")) {
            nbp_text_add(name, joint);
            add_numba_word(name, word, length);
            joint = ".";
        }
    }
    nbp_text_add(name, *joint && is_wrapper ? " (wrapper)" : "");
    return *joint;
}

/* The part of a Cython symbol after its module, which is the last word of its packages. */
static const char *after_cython_module(const char *symbol, const char *library) {
    const char *module = basename(library), *after_first = NULL, *word;
    size_t module_length = strcspn(module, ".");
    const char *found = NULL;
    for (size_t length; (length = read_word(&symbol, &word)) && skip(&symbol, "_");) {
        after_first = after_first ? after_first : symbol;
        found = length == module_length && memcmp(word, module, length) == 0 ? symbol : found;
    }
    return found ? found : after_first;
}

/* "__pyx_pf_5numpy_6random_6mtrand_11RandomState_20rand" is RandomState.rand. The kinds are f for a
 * cdef function, pf for the body of a def, pw for its wrapper and gb for a generator's. */
static bool add_cython_name(nbp_text *name, const char *symbol, const char *library) {
    if (skip(&symbol, "__pyx_fuse_")) {
        symbol = strstr(symbol, "__pyx_");
    }
    bool is_cdef = symbol && skip(&symbol, "__pyx_f_");
    if (!symbol || !(is_cdef || skip(&symbol, "__pyx_pf_") || skip(&symbol, "__pyx_pw_") ||
                     skip(&symbol, "__pyx_gb_"))) {
        return false;
    }
    if (!(symbol = after_cython_module(symbol, library))) {
        return false;
    }
    /* A def has a counter in front, which can pass for a length: "4calc_sum" is calc_sum, and not
     * sum in a class calc. A scope is followed by another counter, or is named like a class. */
    const char *rest = symbol, *word;
    for (size_t length; (length = read_word(&rest, &word)) && skip(&rest, "_") && *rest &&
                        (is_cdef || isdigit((unsigned char)*rest) ||
                         isupper((unsigned char)word[strspn(word, "_")]));
         symbol = rest) {
        nbp_text_format(name, "%.*s.", (int)length, word);
    }
    nbp_text_add(name, after_digits(symbol));
    return true;
}

/* "__solver_MOD_step" is solver::step. */
static bool add_fortran_name(nbp_text *name, const char *symbol) {
    const char *joint = skip(&symbol, "__") ? strstr(symbol, "_MOD_") : NULL;
    if (joint) {
        nbp_text_format(name, "%.*s::%s", (int)(joint - symbol), symbol, joint + strlen("_MOD_"));
    }
    return joint;
}

/* The first `wanted` in [text, end) that is outside all brackets, or `end`. */
static const char *find_outside(const char *text, const char *end, const char *wanted) {
    int depth = 0;
    for (const char *at = text; at < end; at++) {
        bool is_arrow = *at == '>' && at > text && at[-1] == '-';
        if (!depth && !is_arrow && strncmp(at, wanted, strlen(wanted)) == 0) {
            return at;
        }
        depth += (*at == '<' || *at == '(') - ((*at == '>' && !is_arrow) || *at == ')');
    }
    return end;
}

/* Rust's "<&Vec<T> as Drop>::drop" becomes "Vec::drop". */
static void add_rust_path(nbp_text *name, const char *text, const char *end) {
    while (skip(&text, "&mut ") || skip(&text, "&")) {
    }
    while (text < end) {
        bool has_arguments = skip(&text, "::<");
        bool is_qualified = !has_arguments && !name->size_bytes && *text == '<';
        if (has_arguments || skip(&text, "<")) {
            const char *close = find_outside(text, end, ">");
            if (is_qualified) {
                add_rust_path(name, text, find_outside(text, close, " as "));
            }
            text = close + (close < end);
        } else {
            nbp_text_append(name, text++, 1);
        }
    }
}

/* All the closures of a function share a name, however they are nested or called. */
static void cut_at_closure(nbp_text *name) {
    char *closure = name->bytes ? strstr(name->bytes, "::{closure") : NULL;
    if (closure) {
        name->size_bytes = (size_t)(closure - name->bytes);
        nbp_text_add(name, "::{closure}");
    }
}

static void add_cpp_name(nbp_text *name, const char *text, const char *end) {
    while (text < end) {
        const char *start = text;
        if (skip(&text, "operator")) {
            text += strspn(text, "<=>-");
        } else if (skip(&text, "[abi:")) {
            text += strcspn(text, "]");
            text += text < end;
            continue;
        } else if (!skip(&text, "(anonymous namespace)") && strchr("<(", *text++)) {
            text = find_outside(text, end, *start == '<' ? ">" : ")");
            text += text < end;
            if (text - start > MOST_ARGUMENT_BYTES + 2) {
                nbp_text_add(name, *start == '<' ? "<…>" : "(…)");
                continue;
            }
        }
        nbp_text_append(name, start, (size_t)(text - start));
    }
}

static void collect(const char *part, size_t size_bytes, void *text) {
    nbp_text_append(text, part, size_bytes);
}

/* The demangler refuses very long symbols. Their first words are still plain to read. */
static bool add_first_words(nbp_text *name, const char *symbol) {
    const char *word, *joint = "";
    symbol += strspn(symbol, "_ZNKL");
    for (size_t length; (length = read_word(&symbol, &word)); joint = "::") {
        nbp_text_format(name, "%s%.*s", joint, (int)length, word);
    }
    nbp_text_add(name, *joint ? "<…>" : "");
    return *joint;
}

/* Rust comes first, because its older symbols are also valid as C++. */
static bool add_demangled(nbp_text *name, const char *symbol, const char *library) {
    nbp_text full = {0};
    bool is_rust = rust_demangle_callback(symbol, DMGL_NO_OPTS, collect, &full) ||
                   (full.size_bytes && strncmp(symbol, "_R", 2) == 0); /* what it could read */
    bool ok = is_rust;
    if (!is_rust && strncmp(symbol, "_Z", 2) == 0) {
        nbp_text_free(&full);
        ok = cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, collect, &full);
    }
    const char *text = nbp_text_string(&full), *end = text + strlen(text);
    if (is_rust) {
        add_rust_path(name, text, end);
        cut_at_closure(name);
    } else if (ok && !add_cython_name(name, text, library)) {
        add_cpp_name(name, text, end);
    }
    nbp_text_free(&full);
    return ok || (strncmp(symbol, "_Z", 2) == 0 && add_first_words(name, symbol));
}

static void cut_suffixes(char *symbol) {
    static const char *const suffixes[] = {".cold",      ".constprop.", ".isra.",
                                           ".llvm.",     ".part.",      ".warm",
                                           ".lto_priv.", ".localalias", "@"};
    for (size_t at = 0; at < NBP_COUNT(suffixes); at++) {
        char *found = strstr(symbol, suffixes[at]);
        if (found && found != symbol) {
            *found = '\0';
        }
    }
}

void nbp_symbol_name(nbp_text *name, const char *symbol, const char *library) {
    char *plain = strdup(symbol);
    if (!plain) {
        name->failed = true;
        return;
    }
    cut_suffixes(plain);
    bool is_numba = strcmp(library, NBP_NUMBA_LIBRARY) == 0;
    bool is_known = (is_numba && add_numba_name(name, plain)) ||
                    add_cython_name(name, plain, library) || add_demangled(name, plain, library) ||
                    add_fortran_name(name, plain);
    if (!is_known || !name->size_bytes) {
        nbp_text_add(name, plain);
    }
    free(plain);
}
