#include "magics/report/writers/tokens.h"

#include <stdlib.h>
#include <string.h>

static bool is_magic(const char *line) {
    return line[0] == '!' || (line[0] == '%' && line[1] != ' ');
}

static bool is_python(const nbp_row *row, nbp_row_kind kind) {
    return row->kind == kind && !is_magic(row->label);
}

/* Lines that follow each other are read together, since a string may span them. */
static size_t gather(const nbp_sheet *sheet, nbp_row_kind kind, size_t first, nbp_text *source) {
    int64_t last_line = NBP_NONE;
    size_t end = first;
    for (; end < sheet->rows.count; end++) {
        const nbp_row *row = &sheet->rows.items[end];
        if (!is_python(row, kind)) {
            continue;
        }
        int64_t line = row->values[NBP_COLUMN_LINE];
        bool is_apart =
            kind == NBP_ROW_INNER || (line > 0 && last_line > 0 && line - 1 != last_line);
        if (source->size_bytes && is_apart) {
            break;
        }
        last_line = line;
        nbp_text_add(source, row->label);
        nbp_text_add(source, "\n");
    }
    return end;
}

static void hand_out(nbp_sheet *sheet, nbp_row_kind kind, size_t first, size_t end, char *kinds) {
    for (size_t at = first; at < end; at++) {
        nbp_row *row = &sheet->rows.items[at];
        if (is_python(row, kind)) {
            size_t size = strlen(row->label);
            kinds[size] = '\0';
            row->tokens = nbp_names_keep(&sheet->strings, kinds);
            kinds += size + 1;
        }
    }
}

static void highlight(nbp_sheet *sheet, const nbp_report_request *request, nbp_row_kind kind) {
    for (size_t first = 0; !sheet->failed && first < sheet->rows.count;) {
        nbp_text source = {0};
        size_t end = gather(sheet, kind, first, &source);
        size_t size = source.size_bytes;
        if (!source.failed && strspn(nbp_text_string(&source), " \n") < size) {
            char *kinds = malloc(size);
            sheet->failed = !kinds || !request->highlight(request->highlight_context, source.bytes,
                                                          size, memset(kinds, ' ', size));
            if (!sheet->failed) {
                hand_out(sheet, kind, first, end, kinds);
            }
            free(kinds);
        }
        sheet->failed |= source.failed;
        nbp_text_free(&source);
        first = end;
    }
}

void nbp_find_tokens(nbp_sheet *sheet, const nbp_report_request *request) {
    if (request->highlight) {
        highlight(sheet, request, NBP_ROW_SOURCE);
        highlight(sheet, request, NBP_ROW_INNER);
    }
}

size_t nbp_token_end(const nbp_row *row, size_t from, size_t size_bytes, int *kind) {
    static const char kinds[] = NBP_TOKEN_KINDS;
    char letter = row->kind == NBP_ROW_SOURCE && is_magic(row->label) ? 'c' : ' ';
    size_t end = size_bytes;
    if (row->tokens) {
        letter = row->tokens[from];
        for (end = from; end < size_bytes && row->tokens[end] == letter;) {
            end++;
        }
    }
    const char *found = memchr(kinds, letter, sizeof kinds - 1);
    *kind = found ? (int)(found - kinds) : -1;
    return end;
}
