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

int64_t nbp_order_key(nbp_report_order order, const nbp_times *times, int64_t count) {
    switch (order) {
    case NBP_BY_TOTAL:
        return times->total_ns;
    case NBP_BY_CALLS:
        return count;
    case NBP_BY_DEVICE:
        return times->device_ns;
    case NBP_BY_NAME:
        return 0;
    default:
        return times->self_ns;
    }
}
