#include "magics/report/writers/writer.h"

#include <stdlib.h>

#include "magics/report/writers/tokens.h"

/* Hardly any row takes less, so more rows than this allows could not fit. */
enum {
    LEAST_TEXT_ROW_BYTES = 40,
    LEAST_HTML_ROW_BYTES = 160,
};

static void say_what_was_left_out(nbp_writer *writer) {
    if (writer->met_max_rows) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "Rows were left out to keep this report small. " NBP_CODE(
                    "to_pandas(view)") " and " NBP_CODE("export(\"rows.csv\")") " give them all.");
    } else if (writer->left_out) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "Some rows are left out: " NBP_CODE("-l N") " shows N rows, and " NBP_CODE(
                    "to_pandas(view)") " gives them all.");
    }
}

void nbp_write_report(void (*write)(nbp_writer *writer, const void *subject), const void *subject,
                      const nbp_report_request *request, nbp_text *out) {
    size_t max_bytes = request->max_bytes ? request->max_bytes : SIZE_MAX;
    bool is_text = request->format == NBP_FORMAT_TEXT;
    for (size_t max_rows = max_bytes / (is_text ? LEAST_TEXT_ROW_BYTES : LEAST_HTML_ROW_BYTES);;) {
        nbp_writer writer = {.request = request, .out = out, .max_rows = max_rows};
        writer.form = is_text ? &nbp_text_form : &nbp_html_form;
        if (writer.form->begin) {
            writer.form->begin(&writer);
        }
        write(&writer, subject);
        say_what_was_left_out(&writer);
        if (writer.form->end) {
            writer.form->end(&writer);
        }
        if (out->failed || out->size_bytes <= max_bytes || max_rows == 0) {
            return;
        }
        max_rows = (size_t)(0.8 * (double)max_rows * (double)max_bytes / (double)out->size_bytes);
        nbp_text_free(out);
    }
}

void nbp_say(nbp_writer *writer, nbp_role role, const char *format, ...) {
    nbp_text sentence = {0};
    va_list arguments;
    va_start(arguments, format);
    nbp_text_vformat(&sentence, format, arguments);
    va_end(arguments);
    nbp_say_text(writer, role, &sentence);
}

static bool was_said(const nbp_writer *writer, nbp_role role, const char *sentence) {
    const char *said = writer->request->said;
    if (!said || !*said || (role != NBP_SAY_NOTE && role != NBP_SAY_FOOTNOTE)) {
        return false;
    }
    nbp_report_request request = NBP_DEFAULT_REQUEST;
    nbp_text plain = {0};
    nbp_text_form.say(&(nbp_writer){.request = &request, .out = &plain}, role, sentence);
    bool is_found = !plain.failed && strstr(said, nbp_text_string(&plain));
    nbp_text_free(&plain);
    return is_found;
}

void nbp_say_text(nbp_writer *writer, nbp_role role, nbp_text *sentence) {
    writer->out->failed |= sentence->failed;
    if (sentence->size_bytes && !was_said(writer, role, sentence->bytes)) {
        writer->form->say(writer, role, sentence->bytes);
    }
    nbp_text_free(sentence);
}

void nbp_write_sheet(nbp_writer *writer, nbp_sheet *sheet) {
    nbp_find_tokens(sheet, writer->request);
    writer->out->failed |= sheet->failed;
    if (sheet->rows.count && !sheet->failed) {
        writer->shows_errors |= nbp_sheet_layout(sheet, true).has[NBP_COLUMN_ERROR];
        writer->form->sheet(writer, sheet);
    }
    nbp_sheet_free(sheet);
}

size_t nbp_rows_that_fit(nbp_writer *writer, size_t wanted) {
    writer->met_max_rows |= wanted > writer->max_rows;
    return nbp_fewer(wanted, writer->max_rows);
}

size_t nbp_rows_to_show(nbp_writer *writer, size_t count, size_t usual) {
    int64_t limit = writer->request->limit;
    return nbp_rows_that_fit(writer, nbp_fewer(count, limit < 0 ? usual : (size_t)limit));
}

void *nbp_scratch(nbp_writer *writer, size_t count, size_t item_bytes) {
    void *items = calloc(count + 1, item_bytes);
    writer->out->failed |= !items;
    return items;
}

void nbp_add_unmarked(nbp_text *plain, const char *marked) {
    for (const char *at = marked; *at; at++) {
        if (*at != NBP_MARK_STRONG && *at != NBP_MARK_STRONG_END) {
            nbp_text_append(plain, *at == NBP_MARK_CODE || *at == NBP_MARK_CODE_END ? "`" : at, 1);
        }
    }
}
