#include "magics/report/views/memory_chart.h"

#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/format/units.h"
#include "magics/report/writers/html.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    COLOURS = 5 /* report.css has as many */
};

typedef struct {
    const nbp_profile *profile;
    nbp_text *out;
    nbp_ranked *lines; /* the first `coloured` are the layers, from the bottom up */
    size_t coloured;
} chart;

/* In percent: its height of the peak's, and where each layer ends within it. */
typedef struct {
    long height, tops[COLOURS];
} bar;

static long percent(int64_t part, int64_t whole) {
    return whole > 0 ? lround(100 * fmin(fmax((double)part / (double)whole, 0), 1)) : 0;
}

/* What stays lies lowest, so that a leak shows as a staircase. */
static void choose_layers(chart *self) {
    const nbp_profile *profile = self->profile;
    for (size_t at = 0; at < profile->memory_lines.count; at++) {
        self->lines[at].index = at;
    }
    for (size_t at = 0; at < profile->memory_holders.count; at++) {
        const nbp_memory_holder_row *holder = &profile->memory_holders.items[at];
        self->lines[holder->line].key =
            nbp_larger(self->lines[holder->line].key, holder->held_bytes);
    }
    nbp_rank(self->lines, profile->memory_lines.count);
    for (; self->coloured < nbp_fewer(COLOURS, profile->memory_lines.count) &&
           self->lines[self->coloured].key > profile->peak_bytes / 100;
         self->coloured++) {
        nbp_ranked *layer = &self->lines[self->coloured];
        layer->key = percent(profile->memory_lines.items[layer->index].retained_bytes, layer->key);
    }
    nbp_rank(self->lines, self->coloured);
}

/* `next` is the first of `memory_holders` that no earlier period has used. */
static bar bar_of(const chart *self, size_t period, size_t *next) {
    const nbp_profile *profile = self->profile;
    const nbp_memory_holder_row *holders = profile->memory_holders.items;
    int64_t held_bytes[COLOURS] = {0}, sum_bytes = 0;
    for (; *next < profile->memory_holders.count && holders[*next].period <= (int64_t)period;
         ++*next) {
        for (size_t layer = 0; layer < self->coloured; layer++) {
            if ((int64_t)self->lines[layer].index == holders[*next].line) {
                held_bytes[layer] = nbp_larger(holders[*next].held_bytes, 0);
            }
        }
    }
    int64_t high_bytes = profile->memory_periods.items[period].high_bytes;
    bar made = {.height = percent(high_bytes, profile->peak_bytes)};
    for (size_t layer = 0; layer < self->coloured; layer++) {
        sum_bytes = nbp_plus(sum_bytes, held_bytes[layer]);
        made.tops[layer] = percent(sum_bytes, high_bytes);
    }
    return made;
}

static void add_location(const chart *self, size_t index) {
    const nbp_memory_line_row *row = &self->profile->memory_lines.items[index];
    nbp_html_add(
        self->out,
        nbp_cell_location(nbp_home_file(self->profile), row->file, row->cell, row->line).text);
}

static void add_bar(const chart *self, const bar *shape, size_t first, size_t end) {
    const nbp_memory_period_row *period = &self->profile->memory_periods.items[first];
    nbp_text_format(self->out, "<i style='flex:%zu;height:%ld%%", end - first, shape->height);
    for (size_t layer = 0; layer < self->coloured; layer++) {
        nbp_text_format(self->out, ";--%zu:%ld%%", layer + 1, shape->tops[layer]);
    }
    nbp_text_format(self->out, "' title='%s at %s",
                    nbp_as_bytes(nbp_larger(period->high_bytes, 0)).text,
                    nbp_as_time(period->start_ns).text);
    if (period->line >= 0 && (!first || period->high_bytes > period[-1].high_bytes)) {
        nbp_text_add(self->out, ", raised by ");
        add_location(self, (size_t)period->line);
    }
    if (period->resident_bytes > 0) {
        nbp_text_format(self->out, "; %s resident", nbp_as_bytes(period->resident_bytes).text);
    }
    nbp_text_add(self->out, "'></i>");
}

/* Periods that look alike share a bar. */
static void add_bars(const chart *self) {
    size_t next = 0, first = 0, count = self->profile->memory_periods.count;
    bar shape = {0};
    for (size_t at = 0; at <= count; at++) {
        bar own = at < count ? bar_of(self, at, &next) : (bar){.height = -1};
        if (at && memcmp(&own, &shape, sizeof own) != 0) {
            add_bar(self, &shape, first, at);
            first = at;
        }
        shape = own;
    }
}

static void add_legend(const chart *self) {
    for (size_t layer = 0; layer < self->coloured; layer++) {
        size_t index = self->lines[layer].index;
        nbp_text_format(self->out, "<small><i class='m%zu'></i>", layer + 1);
        add_location(self, index);
        nbp_text_add(self->out, " <code>");
        nbp_html_add(self->out, nbp_quote(self->profile->memory_lines.items[index].source).text);
        nbp_text_add(self->out, "</code></small>");
    }
    nbp_text_add(self->out, "<small><i class='m0'></i>the rest</small>");
}

void nbp_write_memory_chart(nbp_writer *writer, const nbp_profile *profile) {
    chart self = {profile, writer->out,
                  nbp_scratch(writer, profile->memory_lines.count + 1, sizeof *self.lines), 0};
    if (!self.lines) {
        return;
    }
    choose_layers(&self);
    /* Without the styles there is no chart, so its words start hidden. */
    nbp_text_format(self.out,
                    "<div class='memory' hidden><p class='title'>Memory over time <small>by the "
                    "line that allocated it</small></p><small>%s</small><div class='bars'>",
                    nbp_as_bytes(profile->peak_bytes).text);
    add_bars(&self);
    nbp_text_format(self.out, "</div><div class='axis'><small>0</small><small>%s</small></div>",
                    nbp_as_time(nbp_larger(profile->wall_ns, 0)).text);
    nbp_text_add(self.out, "<div class='legend'>");
    add_legend(&self);
    nbp_text_add(self.out, "</div></div>\n");
    free(self.lines);
}
