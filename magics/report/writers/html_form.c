/* A report as HTML. Its meaning is in plain tables, so that it survives a sanitiser; the style and
 * the script only add to it. It has no ids, so any number of reports can share a page. */
#include <inttypes.h>
#include <string.h>

#include "magics/report/writers/html.h"
#include "magics/report/writers/tokens.h"
#include "magics/report/writers/writer.h"

void nbp_html_escape(nbp_text *out, const char *shown, size_t size_bytes) {
    static const char *const replacements[0x80] = {
        ['&'] = "&amp;",
        ['<'] = "&lt;",
        ['>'] = "&gt;",
        ['\''] = "&#39;",
        [NBP_MARK_CODE] = "<code>",
        [NBP_MARK_CODE_END] = "</code>",
        [NBP_MARK_STRONG] = "<b>",
        [NBP_MARK_STRONG_END] = "</b>",
    };
    size_t from = 0;
    for (size_t at = 0; at < size_bytes; at++) {
        unsigned char byte = (unsigned char)shown[at];
        if (byte < NBP_COUNT(replacements) && replacements[byte]) {
            nbp_text_append(out, shown + from, at - from);
            nbp_text_add(out, replacements[byte]);
            from = at + 1;
        }
    }
    nbp_text_append(out, shown + from, size_bytes - from);
}

void nbp_html_add(nbp_text *out, const char *shown) {
    nbp_html_escape(out, shown, strlen(shown));
}

static void begin(nbp_writer *writer) {
    if (writer->request->format == NBP_FORMAT_PAGE) {
        nbp_text_add(
            writer->out,
            "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>"
            "<meta name='viewport' content='width=device-width'>"
            "<meta name='color-scheme' content='light dark'><link rel='icon' href='data:,'>"
            "<title>nbprof report</title></head>\n<body class='nbprof-page'>");
    }
    nbp_text_format(writer->out,
                    "<div class='nbprof tex2jax_ignore mathjax_ignore'><style>%s</style>\n",
                    nbp_report_css);
}

static void end(nbp_writer *writer) {
    if (writer->needs_script) {
        nbp_text_format(writer->out, "<script>%s</script>", nbp_report_js);
    }
    nbp_text_add(writer->out, "</div>");
    if (writer->request->format == NBP_FORMAT_PAGE) {
        nbp_text_add(writer->out, "</body></html>\n");
    }
}

static void paragraph(nbp_text *out, const char *class, const char *sentence) {
    nbp_text_format(out, "<p class='%s'>", class);
    nbp_html_add(out, sentence);
    nbp_text_add(out, "</p>\n");
}

static void say(nbp_writer *writer, nbp_role role, const char *sentence) {
    static const char *const classes[] = {[NBP_SAY_LEAD] = "lead",
                                          [NBP_SAY_FACT] = "fact",
                                          [NBP_SAY_FOOTNOTE] = "footnote",
                                          [NBP_SAY_NOTE] = "note"};
    paragraph(writer->out, classes[role], sentence);
}

/* Notebooks align cells to the right and give <pre> wide margins. Some sanitisers keep a style
 * attribute, and the others keep `align`. */
#define LEFT " style='text-align:left'"
#define LEFT_PRE "<pre align='left' style='text-align:left;margin:0;background:none'>"

#define NO_BREAK_SPACE "\xc2\xa0"

static void put_head(nbp_text *out, const nbp_sheet *sheet, const nbp_layout *layout) {
    nbp_text_add(out, "<thead><tr>");
    for (nbp_column_id id = 0; id < NBP_COLUMN_COUNT; id++) {
        const nbp_column *column = &nbp_report_columns[id];
        if (!layout->has[id]) {
            continue;
        }
        bool is_sorted = sheet->is_sortable && sheet->sorted_by == id;
        nbp_text_add(out, is_sorted ? "<th aria-sort='descending'" : "<th");
        nbp_text_add(out, nbp_is_words(id) ? LEFT : "");
        if (*column->help) {
            nbp_text_add(out, " title='");
            nbp_html_add(out, column->help);
            nbp_text_add(out, "'");
        }
        nbp_text_format(out, ">%s</th>", column->title);
    }
    bool is_sorted = sheet->is_sortable && sheet->sorted_by == NBP_COLUMN_COUNT;
    nbp_text_format(out, "<th%s" LEFT ">%s</th></tr></thead>\n",
                    is_sorted ? " aria-sort='ascending'" : "", sheet->label_title);
}

static int percent_of(int64_t part, int64_t whole) {
    return (int)(100 * (double)part / (double)nbp_larger(whole, 1) + 0.5);
}

/* The percentage of the row's bar that one slice is drawn with. A bar whose cause is not known at
 * all has no slices. */
static int slice_percent(const nbp_row *row, nbp_slice_id id) {
    int64_t sum_ns = nbp_slices_sum(&row->slices);
    bool is_divided = row->values[NBP_COLUMN_BAR] > 0 && sum_ns > row->slices.ns[NBP_SLICE_UNKNOWN];
    return is_divided ? percent_of(row->slices.ns[id], sum_ns) : 0;
}

/* The blocks are the bar where there is no style. */
static void put_bar(nbp_text *out, const nbp_row *row, nbp_column_id column, int percent,
                    const char *blocks) {
    nbp_text title = {0}, slices = {0};
    for (nbp_slice_id id = 0; column == NBP_COLUMN_BAR && percent && id < NBP_SLICE_COUNT; id++) {
        int part = slice_percent(row, id);
        if (part) {
            nbp_text_format(&title, "%s%d%% %s", title.size_bytes ? ", " : " title='", part,
                            nbp_slice_table[id].meaning);
            nbp_text_format(&slices, "<i class='is-%s' style='flex:%d'></i>",
                            nbp_slice_table[id].cause, part);
        }
    }
    if (title.size_bytes && row->slices.cores > 0) {
        nbp_text_format(&title, "; %s in use", nbp_as_cores(row->slices.cores).text);
    }
    nbp_text_format(out,
                    "<td class='%s' aria-hidden='true'%s%s" LEFT
                    "><span style='width:%d%%'>%s%s</span></td>",
                    column == NBP_COLUMN_BAR ? "host" : "device", nbp_text_string(&title),
                    title.size_bytes ? "'" : "", percent, nbp_text_string(&slices), blocks);
    out->failed |= title.failed || slices.failed;
    nbp_text_free(&title);
    nbp_text_free(&slices);
}

/* Names the slices that are wide enough to be seen, unless all of them are computing. */
static void put_legend(nbp_text *out, const nbp_sheet *sheet, const nbp_layout *layout) {
    unsigned seen = 0;
    for (size_t at = 0; at < sheet->rows.count; at++) {
        const nbp_row *row = &sheet->rows.items[at];
        int percent = percent_of(row->values[NBP_COLUMN_BAR], layout->longest_bar);
        for (nbp_slice_id id = 0; percent > 0 && id < NBP_SLICE_COUNT; id++) {
            seen |= (unsigned)(percent * slice_percent(row, id) >= 300) << id;
        }
    }
    if (seen & ~(1U << NBP_SLICE_CPU)) {
        /* Without the style it would have no colours, and so it is hidden. */
        nbp_text_add(out, "<p class='footnote legend' style='display:none'>");
        for (nbp_slice_id id = 0; id < NBP_SLICE_COUNT; id++) {
            if (seen >> id & 1) {
                nbp_text_format(out, "<span><i class='is-%s'></i>%s</span> ",
                                nbp_slice_table[id].cause, nbp_slice_table[id].meaning);
            }
        }
        nbp_text_add(out, "</p>\n");
    }
}

static void put_cell(nbp_text *out, const nbp_sheet *sheet, const nbp_layout *layout,
                     const nbp_row *row, nbp_column_id column) {
    nbp_formatted cell = nbp_sheet_cell(sheet, layout, row, column);
    int trend = nbp_sheet_trend(row, column);
    if (nbp_is_bar(column) && *cell.text) {
        put_bar(out, row, column, percent_of(row->values[column], layout->longest_bar), cell.text);
        return;
    }
    if (nbp_is_words(column) && *cell.text) {
        nbp_text_format(out, "<td" LEFT ">%s</td>", cell.text);
        return;
    }
    nbp_text_add(out, trend < 0   ? "<td class='faster'>"
                      : trend > 0 ? "<td class='slower'>"
                                  : "<td>");
    size_t number_bytes = strcspn(cell.text, " ");
    nbp_html_escape(out, cell.text, number_bytes);
    if (cell.text[number_bytes]) {
        nbp_text_format(out, NO_BREAK_SPACE "%s", cell.text + number_bytes + 1);
    }
    nbp_text_add(out, "</td>");
}

static void put_aside(nbp_text *out, const nbp_row *row) {
    if (*row->aside) {
        nbp_text_add(out, "  <small>");
        nbp_html_add(out, row->aside);
        nbp_text_add(out, "</small>");
    }
}

static void put_label(nbp_text *out, const nbp_row *row) {
    nbp_text_format(out, "<td>" LEFT_PRE "%*s", (int)nbp_fewer(row->indent, 80), "");
    nbp_text_add(out,
                 row->kind == NBP_ROW_INNER ? "<span class='mark'>" NBP_INNER_MARK "</span>" : "");
    for (size_t from = 0, size = strlen(row->label), to; from < size; from = to) {
        int kind;
        to = nbp_token_end(row, from, size, &kind);
        if (kind >= 0) {
            nbp_text_format(out, "<span class='%c'>", NBP_TOKEN_KINDS[kind]);
        }
        nbp_html_escape(out, row->label + from, to - from);
        nbp_text_add(out, kind >= 0 ? "</span>" : "");
    }
    put_aside(out, row);
    nbp_text_add(out, "</pre></td>");
}

static void put_row_attributes(nbp_text *out, const nbp_sheet *sheet, const nbp_layout *layout,
                               const nbp_row *row) {
    bool is_lesser = row->kind == NBP_ROW_DETAIL || row->kind == NBP_ROW_REMARK;
    const char *class = row->tone == NBP_TONE_HOT    ? "hot"
                        : row->tone == NBP_TONE_COLD ? "cold"
                        : row->tone == NBP_TONE_GONE ? "gone"
                        : row->kind == NBP_ROW_FOLD  ? "fold"
                        : is_lesser                  ? "detail"
                                                     : NULL;
    if (class) {
        nbp_text_format(out, " class='%s'", class);
    }
    if (row->depth) {
        nbp_text_format(out, " data-depth='%zu'", row->depth);
    }
    if (sheet->is_sortable && row->kind == NBP_ROW_NAME) {
        nbp_text_add(out, " data-keys='");
        for (nbp_column_id column = 0; column < NBP_COLUMN_COUNT; column++) {
            if (layout->has[column]) {
                nbp_text_format(out, "%" PRId64 ",", nbp_is_bar(column) ? 0 : row->values[column]);
            }
        }
        nbp_text_add(out, "'");
    }
}

static void put_heading(nbp_text *out, const nbp_layout *layout, const nbp_row *row) {
    int span = 1;
    for (nbp_column_id column = 0; column < NBP_COLUMN_COUNT; column++) {
        span += layout->has[column];
    }
    nbp_text_format(out, "<tr><th colspan='%d' scope='rowgroup'" LEFT ">", span);
    nbp_html_add(out, row->label);
    put_aside(out, row);
    nbp_text_add(out, "</th></tr>\n");
}

static void put_sheet(nbp_writer *writer, const nbp_sheet *sheet) {
    nbp_text *out = writer->out;
    nbp_layout layout = nbp_sheet_layout(sheet, true);
    if (sheet->title) {
        nbp_text_add(out, "<p class='title'><b>");
        nbp_html_add(out, sheet->title);
        nbp_text_add(out, "</b></p>");
    }
    nbp_text_format(out, "<div class='sheet'><table%s>",
                    sheet->is_sortable ? " class='sorts'" : "");
    put_head(out, sheet, &layout);
    nbp_text_add(out, "<tbody>");
    size_t closed_depth = SIZE_MAX;
    for (size_t at = 0; at < sheet->rows.count; at++) {
        const nbp_row *row = &sheet->rows.items[at];
        if (row->kind == NBP_ROW_HEADING) {
            nbp_text_add(out, at ? "</tbody><tbody>" : "");
            put_heading(out, &layout, row);
            continue;
        }
        bool is_hidden = row->depth > closed_depth;
        if (!is_hidden) {
            closed_depth = row->is_closed ? row->depth : SIZE_MAX;
        }
        bool has_children = at + 1 < sheet->rows.count && row[1].depth > row->depth;
        writer->needs_script |= has_children || sheet->is_sortable;
        nbp_text_format(out, "<tr%s%s", is_hidden ? " hidden" : "",
                        has_children && row->is_closed ? " data-closed" : "");
        /* JupyterLab's sanitiser drops `hidden`, and lesser rows would then clutter the rest. */
        nbp_text_add(out, is_hidden && row->is_extra ? " style='display:none'" : "");
        put_row_attributes(out, sheet, &layout, row);
        nbp_text_add(out, ">");
        for (nbp_column_id column = 0; column < NBP_COLUMN_COUNT; column++) {
            if (layout.has[column]) {
                put_cell(out, sheet, &layout, row, column);
            }
        }
        put_label(out, row);
        nbp_text_add(out, "</tr>\n");
    }
    nbp_text_add(out, "</tbody></table></div>\n");
    put_legend(out, sheet, &layout);
}

const nbp_form nbp_html_form = {begin, say, put_sheet, end};
