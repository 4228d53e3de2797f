#include "tests/unit/shortage/sweep.h"

#include "magics/cell/header.h"
#include "magics/cell/variables.h"
#include "tests/unit/cell/interpreter_double.h"

static const char *cell;

static bool try_translate(nbp_error *error) {
    nbp_translation made = {0};
    bool done = nbp_translate(&made, nbp_span_of(cell), 1, &interpreter_double, error);
    nbp_translation_free(&made);
    return done;
}

static bool try_expand(nbp_error *error) {
    nbp_text out = {0};
    bool done = nbp_expand_variables(nbp_span_of("-o $path f()"), &interpreter_double, &out, error);
    nbp_text_free(&out);
    return done;
}

static void reading_a_header(void **state) {
    (void)state;
    static const char *const cells[] = {
        ">>> %%profile -q\n%%time\n%%line_profile -q\n%%time\n%%profile\nn = 1\n",
        "%%profile\npwd\n",
        "%%profile\n# nothing\n",
        "%%profile\n",
    };
    for (size_t at = 0; at < NBP_COUNT(cells); at++) {
        cell = cells[at];
        sweep(try_translate);
    }
    sweep(try_expand);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(reading_a_header)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
