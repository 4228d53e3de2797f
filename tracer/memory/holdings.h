/* How much memory each site, line and function holds, and the most that each has held.
 *
 * A row's peak does not follow from those of its sites, which may peak together or in turn. So each
 * change also goes to a level for every row on the site's stack.
 *
 * No lock and no GIL. It never calls malloc. */
#ifndef NBP_TRACER_MEMORY_HOLDINGS_H
#define NBP_TRACER_MEMORY_HOLDINGS_H

#include "tracer/recording/site_figures.h"

typedef enum {
    NBP_ON_HOST,
    NBP_ON_DEVICE,
    NBP_SPACE_COUNT,
} nbp_memory_space;

enum {
    NBP_MOST_SITE_ROWS = 1024
};

/* The rows on a site's stack, each once. The first is its innermost line, if it has any line. */
typedef struct {
    nbp_row_id rows[NBP_MOST_SITE_ROWS];
    size_t count;
} nbp_site_rows;

typedef struct {
    nbp_row_id row;
    int64_t held_bytes[NBP_SPACE_COUNT], peak_bytes[NBP_SPACE_COUNT];
} nbp_level;

/* The host's blocks whose innermost line is this one. rows.h explains the figures. */
typedef struct {
    nbp_row_id row;
    int64_t held_bytes, allocated_bytes, high_bytes, allocated_at_high_bytes, rises, turns;
    bool has_turn; /* another line has allocated since its last rise */
} nbp_line_growth;

typedef struct {
    nbp_site site;
    uint32_t first_link, link_count; /* its levels, in `links` */
    uint32_t line;                   /* in `lines` */
    int64_t held_bytes[NBP_SPACE_COUNT], allocated_bytes;
    int64_t at_peak_bytes;
    uint64_t peak_number; /* of the peak that `at_peak_bytes` was saved for */
} nbp_site_holding;

typedef struct {
    NBP_ARRAY(nbp_site_holding) sites; /* site 0 is outside all rows */
    NBP_ARRAY(nbp_level) levels;
    NBP_ARRAY(uint32_t) links;
    NBP_ARRAY(nbp_line_growth) lines; /* line 0 stands for none */
    nbp_map site_index, level_index, line_index;
    nbp_level whole;
    uint64_t peak_number; /* counts the times that the whole reached a new peak */
    uint32_t latest_line; /* that allocated */
    bool is_full;
} nbp_holdings;

/* All its memory is the arena's. False when that runs out. */
bool nbp_holdings_init(nbp_holdings *holdings, nbp_arena *arena);

/* The index of a site that was added, or else 0. */
uint32_t nbp_holdings_find(const nbp_holdings *holdings, nbp_site site);

/* Returns the site's index, or 0 when there is no room. */
uint32_t nbp_holdings_add(nbp_holdings *holdings, nbp_site site, const nbp_site_rows *rows);

/* The site at `index` asked for `allocated_bytes`, and what it holds changed by `change_bytes`. */
void nbp_holdings_change(nbp_holdings *holdings, uint32_t index, nbp_memory_space space,
                         int64_t change_bytes, int64_t allocated_bytes);

/* A site saves its figure only when it first changes after a peak. */
static inline int64_t nbp_held_at_peak(const nbp_holdings *holdings, const nbp_site_holding *site) {
    return site->peak_number == holdings->peak_number ? site->at_peak_bytes
                                                      : site->held_bytes[NBP_ON_HOST];
}

/* For one that was copied by assignment: gives it arrays of its own, to make rows from. */
bool nbp_holdings_unshare(nbp_holdings *copy, nbp_arena *arena);

#endif
