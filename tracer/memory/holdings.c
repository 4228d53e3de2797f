#include "tracer/memory/holdings.h"

#include "base/keyed.h"

enum {
    MOST_SITES = 1 << 17,
    MOST_LINKS = 1 << 22,
    LEAST_RISE_BYTES = 64 << 10, /* sampling alone moves a line by less */
};

bool nbp_holdings_init(nbp_holdings *holdings, nbp_arena *arena) {
    *holdings = (nbp_holdings){.sites.arena = arena,
                               .levels.arena = arena,
                               .links.arena = arena,
                               .lines.arena = arena,
                               .site_index.arena = arena,
                               .level_index.arena = arena,
                               .line_index.arena = arena};
    return nbp_array_push(&holdings->sites) && nbp_array_push(&holdings->lines);
}

uint32_t nbp_holdings_find(const nbp_holdings *holdings, nbp_site site) {
    return (uint32_t)nbp_map_get(&holdings->site_index, site);
}

static uint64_t key_of(nbp_row_id row) {
    return nbp_map_pair(row.is_function, row.number);
}

static bool link_rows(nbp_holdings *holdings, nbp_site_holding *site, const nbp_site_rows *rows) {
    for (size_t at = 0; at < rows->count; at++) {
        nbp_row_id row = rows->rows[at];
        nbp_level *level = nbp_keyed_item(&holdings->levels, &holdings->level_index, key_of(row));
        if (!level) {
            return false;
        }
        level->row = row;
        uint32_t *link = nbp_array_push(&holdings->links);
        if (!link) {
            return false;
        }
        *link = (uint32_t)(level - holdings->levels.items);
        site->link_count++;
    }
    if (rows->count && !rows->rows[0].is_function) {
        nbp_line_growth *line =
            nbp_keyed_item(&holdings->lines, &holdings->line_index, key_of(rows->rows[0]));
        if (!line) {
            return false;
        }
        line->row = rows->rows[0];
        site->line = (uint32_t)(line - holdings->lines.items);
    }
    return true;
}

uint32_t nbp_holdings_add(nbp_holdings *holdings, nbp_site site, const nbp_site_rows *rows) {
    nbp_site_holding filled = {.site = site, .first_link = (uint32_t)holdings->links.count};
    bool has_room = holdings->sites.count < MOST_SITES && holdings->links.count < MOST_LINKS;
    nbp_site_holding *added =
        has_room && link_rows(holdings, &filled, rows) ? nbp_array_push(&holdings->sites) : NULL;
    if (!added || !nbp_map_put(&holdings->site_index, site, holdings->sites.count - 1)) {
        holdings->is_full = true;
        return 0;
    }
    *added = filled;
    return (uint32_t)holdings->sites.count - 1;
}

/* Returns whether that made a new peak. */
static bool move(nbp_level *level, nbp_memory_space space, int64_t change_bytes) {
    level->held_bytes[space] += change_bytes;
    if (level->held_bytes[space] <= level->peak_bytes[space]) {
        return false;
    }
    level->peak_bytes[space] = level->held_bytes[space];
    return true;
}

static void follow_growth(nbp_holdings *holdings, uint32_t index, int64_t change_bytes,
                          int64_t allocated_bytes) {
    nbp_line_growth *line = &holdings->lines.items[index];
    line->held_bytes += change_bytes;
    line->allocated_bytes += allocated_bytes;
    if (change_bytes <= 0 || !index) {
        return;
    }
    line->has_turn |= holdings->latest_line != index;
    holdings->latest_line = index;
    if (line->held_bytes > line->high_bytes + line->high_bytes / 100 + LEAST_RISE_BYTES) {
        line->high_bytes = line->held_bytes;
        line->allocated_at_high_bytes = line->allocated_bytes;
        line->rises++;
        line->turns += line->has_turn;
        line->has_turn = false;
    }
}

void nbp_holdings_change(nbp_holdings *holdings, uint32_t index, nbp_memory_space space,
                         int64_t change_bytes, int64_t allocated_bytes) {
    nbp_site_holding *site = &holdings->sites.items[index];
    bool is_peak = move(&holdings->whole, space, change_bytes);
    if (space == NBP_ON_HOST) {
        site->at_peak_bytes = nbp_held_at_peak(holdings, site);
        site->peak_number = holdings->peak_number;
        holdings->peak_number += is_peak;
        site->allocated_bytes += allocated_bytes;
        follow_growth(holdings, site->line, change_bytes, allocated_bytes);
    }
    site->held_bytes[space] += change_bytes;
    for (size_t at = site->first_link; at < site->first_link + site->link_count; at++) {
        move(&holdings->levels.items[holdings->links.items[at]], space, change_bytes);
    }
}

bool nbp_holdings_unshare(nbp_holdings *copy, nbp_arena *arena) {
    return nbp_array_unshare(&copy->sites, arena) && nbp_array_unshare(&copy->levels, arena) &&
           nbp_array_unshare(&copy->lines, arena);
}
