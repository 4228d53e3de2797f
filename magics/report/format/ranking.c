#include "magics/report/format/ranking.h"

#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right) {
    const nbp_ranked *one = left, *other = right;
    if (one->key != other->key) {
        return one->key > other->key ? -1 : 1;
    }
    int by_name = strcmp(one->name ? one->name : "", other->name ? other->name : "");
    return by_name ? by_name : (one->index > other->index) - (one->index < other->index);
}

void nbp_rank(nbp_ranked *items, size_t count) {
    if (count) {
        qsort(items, count, sizeof *items, compare);
    }
}

#define FIGURE(id, word, figure) [NBP_BY_##id] = NBP_FIGURE_##figure,

nbp_figure_id nbp_order_figure(nbp_report_order order) {
    static const nbp_figure_id figures[] = {
        [NBP_BY_DEFAULT] = NBP_FIGURE_SELF, [NBP_BY_NAME] = NBP_FIGURE_NONE, NBP_SORT_KEYS(FIGURE)};
    return figures[order];
}

int64_t nbp_order_key(nbp_report_order order, const nbp_figures *figures, int64_t count) {
    nbp_figure_id figure = nbp_order_figure(order);
    return figure != NBP_FIGURE_NONE ? figures->of[figure] : order == NBP_BY_CALLS ? count : 0;
}
