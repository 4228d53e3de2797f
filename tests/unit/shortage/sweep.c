#include "tests/unit/shortage/sweep.h"

#include <jansson.h>
#include <stdlib.h>

static long allocations_left = -1; /* the one that finds 0 fails */

/* NOLINTBEGIN(bugprone-macro-parentheses): these are parameter lists. */
#define FAILING(name, parameters, arguments)                                                       \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        return allocations_left-- == 0 ? NULL : __real_##name arguments;                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
FAILING(malloc, (size_t size_bytes), (size_bytes))
FAILING(calloc, (size_t count, size_t size_bytes), (count, size_bytes))
FAILING(realloc, (void *block, size_t size_bytes), (block, size_bytes))
FAILING(reallocarray, (void *block, size_t count, size_t size_bytes), (block, count, size_bytes))
FAILING(strdup, (const char *string), (string))

/* Before base/json.c first looks. */
__attribute__((constructor)) static void include_jansson(void) {
    json_set_alloc_funcs(__wrap_malloc, free);
}

void sweep(bool (*attempt)(nbp_error *)) {
    for (long failing = 0;; failing++) {
        nbp_error error = {0};
        allocations_left = failing;
        bool done = attempt(&error), failed_one = allocations_left < 0;
        allocations_left = -1;
        assert_string_equal(error.message, failed_one ? "out of memory" : "");
        assert_int_equal(done, !failed_one);
        if (done) {
            assert_true(failing > 0);
            return;
        }
    }
}
