#include "tracer/profile/figures.h"

#include <math.h>

#define DESCRIBE(id, field, in, how, covers, lines, functions, paths, column, diff, weight, label, \
                 ...)                                                                              \
    {.name = #field,                                                                               \
     .title = (label),                                                                             \
     .unit = NBP_IN_##in,                                                                          \
     .rule = NBP_FIELD_##how,                                                                      \
     .scope = NBP_SCOPE_##covers,                                                                  \
     NBP_IF_##diff(.is_compared = true, ) NBP_IF_##weight(.is_weight = true, )},

const nbp_figure nbp_figure_table[NBP_FIGURE_COUNT] = {NBP_FIGURES(DESCRIBE)};

#define CHECK(id, name, unit, rule, scope, lines, functions, paths, column, diff, weight, ...)     \
    NBP_IF_##weight(                                                                               \
        _Static_assert(NBP_FIELD_##rule == NBP_FIELD_SUM && NBP_SCOPE_##scope != NBP_SCOPE_TOTAL,  \
                       "the weights of stacks must add up");)
NBP_FIGURES(CHECK)

int64_t nbp_combine(nbp_field_role rule, int64_t one, int64_t other) {
    if (one == NBP_NONE || other == NBP_NONE) {
        return one == NBP_NONE ? other : one;
    }
    switch (rule) {
    case NBP_FIELD_SUM:
        return nbp_plus(one, other);
    case NBP_FIELD_ERROR:
        return llround(hypot((double)one, (double)other));
    case NBP_FIELD_INSTANT:
        return one < other ? one : other;
    default:
        return nbp_larger(one, other);
    }
}

nbp_figures nbp_no_figures(void) {
    nbp_figures figures;
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        figures.of[id] = NBP_NONE;
    }
    return figures;
}

void nbp_figures_add(nbp_figures *sum, const nbp_figures *more) {
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        sum->of[id] = nbp_combine(nbp_figure_table[id].rule, sum->of[id], more->of[id]);
    }
}

#define COPY(id, name, unit, rule, scope, lines, functions, paths, ...)                            \
    NBP_IF_##paths(to->name = from->name;)

nbp_figures nbp_path_figures(const nbp_call_path_row *from) {
    nbp_figures figures = nbp_no_figures(), *to = &figures;
    NBP_FIGURES(COPY)
    return figures;
}

void nbp_path_set_figures(nbp_call_path_row *to, const nbp_figures *from) {
    NBP_FIGURES(COPY)
}
