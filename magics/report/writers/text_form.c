/* A report as fixed-width text, for a terminal or a file. */
#include <stdio.h>
#include <string.h>

#include "magics/report/writers/tokens.h"
#include "magics/report/writers/writer.h"

enum {
    GAP = 2,
    LEAST_NAME_COLUMNS = 30, /* figures give way until the labels have this much */
    LEAST_SOURCE_COLUMNS = 45 + NBP_ELLIPSIS_COLUMNS,
    LEAST_REMARK_COLUMNS = 70, /* it starts further left than the labels to get this much */
    INNER_MARK_COLUMNS = 2,
    FILE_NAME_COLUMNS = 100, /* where there is no terminal to fit; source is left whole */
};

/* Parameters of the terminal's SGR sequence. The basic colours follow the user's theme. */
#define BOLD "1"
#define DIM "2"
#define RED "31"
#define GREEN "32"
#define CYAN "36"
static const char *const token_colours[] = {"35", GREEN, CYAN, DIM, "34", CYAN};
_Static_assert(NBP_COUNT(token_colours) == sizeof NBP_TOKEN_KINDS - 1, "a colour for each kind");

/* One line of output. Spaces are held back until text follows, so that no line ends in any. */
typedef struct {
    nbp_writer *writer;
    size_t spaces;
} line;

static void put(line *to, const char *colour, const char *bytes, size_t size_bytes) {
    nbp_text *out = to->writer->out;
    if (size_bytes == 0) {
        return;
    }
    nbp_text_format(out, "%*s", (int)to->spaces, "");
    to->spaces = 0;
    if (colour && to->writer->request->in_colour) {
        nbp_text_format(out, "\033[%sm%.*s\033[0m", colour, (int)size_bytes, bytes);
    } else {
        nbp_text_append(out, bytes, size_bytes);
    }
}

static void put_string(line *to, const char *colour, const char *string) {
    put(to, colour, string, strlen(string));
}

static void end_line(line *to) {
    to->spaces = 0;
    nbp_text_add(to->writer->out, "\n");
}

/* The bytes of `text` that go on one line: whole words, unless the first is too long. */
static size_t wrap(const char *text, size_t width) {
    size_t size = width ? nbp_bytes_within(text, width < 2 ? 2 : width) : strlen(text);
    const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;
    return space && space > text ? (size_t)(space - text) : size;
}

static void put_sentence(nbp_writer *writer, const char *colour, const char *sentence) {
    nbp_text quoted = {0};
    for (const char *at = sentence; *at; at++) {
        bool is_quote = *at == NBP_MARK_CODE || *at == NBP_MARK_CODE_END;
        nbp_text_append(&quoted, is_quote ? "`" : at, 1);
    }
    line to = {.writer = writer};
    bool is_strong = false;
    for (const char *at = nbp_text_string(&quoted); *at; at += strspn(at, " ")) {
        for (const char *end = at + wrap(at, writer->request->width); at < end;) {
            size_t size = nbp_fewer(strcspn(at, NBP_STRONG("")), (size_t)(end - at));
            put(&to, is_strong ? BOLD : colour, at, size);
            at += size;
            if (at < end) {
                is_strong = *at++ == NBP_MARK_STRONG;
            }
        }
        end_line(&to);
    }
    writer->out->failed |= quoted.failed;
    nbp_text_free(&quoted);
}

static void say(nbp_writer *writer, nbp_role role, const char *sentence) {
    if (writer->follows_a_sheet) {
        nbp_text_add(writer->out, "\n");
    }
    writer->follows_a_sheet = false;
    put_sentence(writer, role == NBP_SAY_FOOTNOTE ? DIM : NULL, sentence);
}

typedef struct {
    nbp_layout layout;
    size_t widths[NBP_COLUMN_COUNT]; /* 0 for a column that is not shown */
    size_t figure_columns, label_columns;
    size_t needed_columns; /* of the labels, in a terminal */
} grid;

static size_t more(size_t one, size_t other) {
    return one > other ? one : other;
}

static size_t needed_by(const nbp_row *row, size_t width) {
    size_t columns = nbp_columns(row->label);
    if (nbp_is_source(row)) {
        return nbp_fewer(columns, nbp_fewer(LEAST_SOURCE_COLUMNS, width * 3 / 5)) +
               (row->kind == NBP_ROW_INNER ? INNER_MARK_COLUMNS : 0);
    }
    size_t aside = *row->aside ? GAP + nbp_columns(row->aside) : 0;
    return nbp_fewer(row->indent + columns + aside, nbp_fewer(LEAST_NAME_COLUMNS, width * 2 / 5));
}

static grid measure(const nbp_sheet *sheet, size_t terminal_width) {
    grid cells = {.layout = nbp_sheet_layout(sheet, false)};
    for (nbp_column_id column = 0; column < NBP_COLUMN_COUNT; column++) {
        size_t width = strlen(nbp_report_columns[column].title);
        for (size_t at = 0; cells.layout.has[column] && at < sheet->rows.count; at++) {
            const nbp_row *row = &sheet->rows.items[at];
            if (!row->is_extra) {
                nbp_formatted cell = nbp_sheet_cell(sheet, &cells.layout, row, column);
                cells.widths[column] = width = more(width, nbp_columns(cell.text));
            }
        }
        cells.figure_columns += cells.widths[column] ? cells.widths[column] + GAP : 0;
    }
    for (size_t at = 0; at < sheet->rows.count; at++) {
        const nbp_row *row = &sheet->rows.items[at];
        if (!row->is_extra && row->kind != NBP_ROW_HEADING && row->kind != NBP_ROW_REMARK) {
            cells.needed_columns = more(cells.needed_columns, needed_by(row, terminal_width));
        }
    }
    return cells;
}

/* Drops columns until the labels have room, and names those that held figures of their own. */
static void fit(grid *cells, size_t width, nbp_text *dropped) {
    while (cells->figure_columns && cells->figure_columns + cells->needed_columns > width) {
        const nbp_column *least = NULL;
        for (nbp_column_id column = 0; column < NBP_COLUMN_COUNT; column++) {
            if (cells->widths[column] &&
                (!least || nbp_report_columns[column].worth <= least->worth)) {
                least = &nbp_report_columns[column];
            }
        }
        if (!least) {
            break;
        }
        cells->figure_columns -= cells->widths[least - nbp_report_columns] + GAP;
        cells->widths[least - nbp_report_columns] = 0;
        if (*least->title && least->worth > 0 && least->unit != NBP_UNIT_WORDS) {
            nbp_text_format(dropped, "%s %s",
                            dropped->size_bytes ? "," : "A wider terminal shows:", least->title);
        }
    }
    cells->label_columns = width - cells->figure_columns;
}

static void put_cell(line *to, const grid *cells, nbp_column_id column, const char *colour,
                     const char *text) {
    size_t padding = cells->widths[column] - nbp_columns(text);
    bool is_left = nbp_is_bar(column) || nbp_is_words(column);
    to->spaces += is_left ? 0 : padding;
    put_string(to, colour, text);
    to->spaces += (is_left ? padding : 0) + GAP;
}

static const char *row_colour(const nbp_row *row) {
    bool is_minor = row->kind == NBP_ROW_FOLD || row->kind == NBP_ROW_DETAIL;
    return row->tone == NBP_TONE_HOT ? BOLD : is_minor || row->tone == NBP_TONE_GONE ? DIM : NULL;
}

static const char *cell_colour(const nbp_row *row, nbp_column_id column) {
    nbp_column_unit unit = nbp_report_columns[column].unit;
    int trend = nbp_sheet_trend(row, column);
    return unit == NBP_UNIT_HOST_BAR || trend > 0 ? RED
           : trend < 0                            ? GREEN
           : unit == NBP_UNIT_DEVICE_BAR          ? CYAN
           : row->tone == NBP_TONE_COLD           ? DIM
                                                  : row_colour(row);
}

/* Writes the row's label in at most `room` columns, and returns those that are left. */
static size_t put_label(line *to, const nbp_row *row, size_t room) {
    size_t columns = nbp_columns(row->label);
    size_t dots = columns > room ? nbp_fewer(NBP_ELLIPSIS_COLUMNS, room) : 0;
    size_t size = nbp_bytes_within(row->label, room - dots);
    for (size_t from = 0, end; from < size; from = end) {
        int kind;
        end = nbp_token_end(row, from, size, &kind);
        put(to, kind < 0 || row->tone == NBP_TONE_GONE ? row_colour(row) : token_colours[kind],
            row->label + from, end - from);
    }
    put(to, DIM, NBP_ELLIPSIS, dots);
    return room - nbp_fewer(columns, room);
}

/* A path is told from others by its end, so that is what it keeps. */
static void put_path(line *to, const char *path, size_t room) {
    size_t columns = nbp_columns(path);
    if (columns > room) {
        put_string(to, DIM, NBP_ELLIPSIS);
        size_t excess = columns + NBP_ELLIPSIS_COLUMNS - room;
        const char *rest = path + nbp_bytes_within(path, excess);
        /* The cut may have fallen inside a wide character. */
        path =
            nbp_columns(rest) + excess > columns ? path + nbp_bytes_within(path, excess + 1) : rest;
    }
    put_string(to, DIM, path);
}

static void put_label_and_aside(line *to, const nbp_row *row, size_t room) {
    enum {
        LEAST_ASIDE_COLUMNS = 10
    };
    size_t indent = nbp_fewer(row->indent, room / 2);
    to->spaces += indent;
    room -= indent;
    /* A long name yields to a short aside, such as a layer's path, which tells rows apart. */
    size_t aside = *row->aside ? GAP + nbp_columns(row->aside) : 0;
    size_t reserved = aside <= room / 3 ? aside : 0;
    room = put_label(to, row, room - reserved) + reserved;
    if (!aside || room < nbp_fewer(aside, LEAST_ASIDE_COLUMNS)) {
        return;
    }
    to->spaces += GAP;
    if (strchr(row->aside, ' ')) {
        put_label(to, &(nbp_row){.kind = NBP_ROW_DETAIL, .label = row->aside}, room - GAP);
    } else {
        put_path(to, row->aside, room - GAP);
    }
}

/* Source keeps all the room that there is. An aside that has none left goes on the next line. */
static void put_source_and_aside(line *to, const nbp_row *row, size_t margin, size_t room) {
    size_t mark = row->kind == NBP_ROW_INNER && room > INNER_MARK_COLUMNS ? INNER_MARK_COLUMNS : 0;
    size_t indent = nbp_fewer(row->indent, room - nbp_fewer(room, mark + nbp_columns(row->label)));
    to->spaces += indent;
    put_string(to, DIM, mark ? NBP_INNER_MARK : "");
    size_t left = put_label(to, row, room - indent - mark);
    if (!*row->aside) {
        return;
    }
    if (left < GAP + nbp_columns(row->aside)) {
        end_line(to);
        left = nbp_fewer(GAP + nbp_columns(row->aside), margin + room);
        to->spaces = nbp_fewer(margin + indent + mark, margin + room - left);
    }
    to->spaces += GAP;
    put_label(to, &(nbp_row){.kind = NBP_ROW_DETAIL, .label = row->aside},
              left - nbp_fewer(left, GAP));
}

static void put_remark(line *to, const nbp_row *row, size_t margin) {
    size_t width = to->writer->request->width;
    if (width) {
        margin = nbp_fewer(margin, width - nbp_fewer(width, LEAST_REMARK_COLUMNS));
    }
    for (const char *at = row->label; *at; at += strspn(at, " ")) {
        size_t size = wrap(at, width ? width - margin : 0);
        to->spaces = margin;
        put(to, DIM, at, size);
        end_line(to);
        at += size;
    }
}

/* The row's aside, after the words whose column had to go. Time in await is not in the row's time,
 * so if its column went too, it joins them: "(await 244 ms)". */
static nbp_shown aside_of(const nbp_sheet *sheet, const grid *cells, const nbp_row *row) {
    nbp_formatted why = nbp_sheet_cell(sheet, &cells->layout, row, NBP_COLUMN_WHY), awaited = {0};
    nbp_shown aside;
    if (cells->widths[NBP_COLUMN_WHY] || !*why.text) {
        snprintf(aside.text, sizeof aside.text, "%s", row->aside);
        return aside;
    }
    if (!cells->widths[NBP_COLUMN_AWAIT] &&
        strcmp(why.text, nbp_slice_table[NBP_SLICE_AWAIT].word) == 0) {
        awaited = nbp_sheet_cell(sheet, &cells->layout, row, NBP_COLUMN_AWAIT);
    }
    snprintf(aside.text, sizeof aside.text, "(%s%s%s)%s%s", why.text, *awaited.text ? " " : "",
             awaited.text, *row->aside ? " " : "", row->aside);
    return aside;
}

static void put_row(line *to, const nbp_sheet *sheet, const grid *cells, const nbp_row *row) {
    size_t width = to->writer->request->width;
    if (row->kind == NBP_ROW_HEADING) {
        nbp_row heading = {.label = row->label, .tone = NBP_TONE_HOT};
        size_t left = put_label(to, &heading, width ? width : SIZE_MAX);
        if (left >= GAP + nbp_columns(row->aside)) {
            to->spaces += GAP;
            put_string(to, DIM, row->aside);
        }
        end_line(to);
        return;
    }
    if (row->kind == NBP_ROW_REMARK) {
        put_remark(to, row, cells->figure_columns + row->indent);
        return;
    }
    for (nbp_column_id column = 0; column < NBP_COLUMN_COUNT; column++) {
        if (cells->widths[column]) {
            put_cell(to, cells, column, cell_colour(row, column),
                     nbp_sheet_cell(sheet, &cells->layout, row, column).text);
        }
    }
    nbp_shown aside = aside_of(sheet, cells, row);
    nbp_row labelled = *row;
    labelled.aside = aside.text;
    if (nbp_is_source(row)) {
        put_source_and_aside(to, &labelled, cells->figure_columns,
                             width ? cells->label_columns : SIZE_MAX / 2);
    } else {
        put_label_and_aside(to, &labelled, width ? cells->label_columns : FILE_NAME_COLUMNS);
    }
    end_line(to);
}

static void put_sheet(nbp_writer *writer, const nbp_sheet *sheet) {
    size_t width = writer->request->width;
    grid cells = measure(sheet, width);
    nbp_text dropped = {0};
    if (width) {
        fit(&cells, width, &dropped);
    }
    line to = {.writer = writer};
    end_line(&to);
    if (sheet->title) {
        put_sentence(writer, BOLD, sheet->title);
    }
    for (nbp_column_id column = 0; column < NBP_COLUMN_COUNT; column++) {
        if (cells.widths[column]) {
            put_cell(&to, &cells, column, DIM, nbp_report_columns[column].title);
        }
    }
    nbp_row titles = {.kind = NBP_ROW_DETAIL, .label = sheet->label_title};
    put_label(&to, &titles, width ? cells.label_columns : SIZE_MAX);
    end_line(&to);
    for (size_t at = 0; at < sheet->rows.count; at++) {
        if (!sheet->rows.items[at].is_extra) {
            put_row(&to, sheet, &cells, &sheet->rows.items[at]);
        }
    }
    writer->follows_a_sheet = false;
    nbp_say_text(writer, NBP_SAY_FOOTNOTE, &dropped);
    writer->follows_a_sheet = true;
}

const nbp_form nbp_text_form = {.say = say, .sheet = put_sheet};
