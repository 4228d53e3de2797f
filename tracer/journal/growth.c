#include "tracer/journal/growth.h"

enum {
    MOST_OWED_NS = 1000000000
};

static void add(nbp_growth *growth, nbp_grower line, int64_t size_bytes) {
    nbp_grower *growers = growth->growers;
    size_t at = 0;
    while (at < growth->count && growers[at].row != line.row) {
        at++;
    }
    if (at == growth->count) { /* with no room, it takes the place of the smallest */
        at = growth->count < NBP_MOST_GROWERS ? growth->count++ : at - 1;
        growers[at] = (nbp_grower){line.frame, line.row, 0};
    }
    growers[at].size_bytes += size_bytes;
    for (; at && growers[at].size_bytes > growers[at - 1].size_bytes; at--) {
        nbp_grower larger = growers[at];
        growers[at] = growers[at - 1];
        growers[at - 1] = larger;
    }
}

void nbp_growth_note(nbp_growth *growth, int64_t now_ns, int64_t resident_bytes,
                     nbp_grower computing) {
    if (now_ns - growth->owed_since_ns > MOST_OWED_NS) {
        growth->owed_bytes = 0;
    }
    if (resident_bytes > growth->high_bytes) {
        growth->owed_bytes += resident_bytes - growth->high_bytes;
        growth->owed_since_ns = now_ns;
        growth->high_bytes = resident_bytes;
    }
    nbp_grower earlier = growth->before.frame ? growth->before : computing,
               later = computing.frame ? computing : growth->before;
    if (growth->owed_bytes && later.frame) {
        add(growth, earlier, growth->owed_bytes / 2);
        add(growth, later, growth->owed_bytes - growth->owed_bytes / 2);
        growth->owed_bytes = 0;
    }
    growth->before = computing;
}
