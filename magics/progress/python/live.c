#include "magics/progress/python/live.h"

#include "base/json_write.h"

enum { /* one goes out each second, so they are smaller than a final report */
    MOST_TEXT_BYTES = 30000,
    MOST_HTML_BYTES = 150000,
};

static nbp_text render(const nbp_live *live, const nbp_profile *profile, nbp_report_format format,
                       size_t width) {
    nbp_report_request request = live->request;
    request.format = format;
    request.width = width;
    request.is_running = true;
    request.max_bytes = format == NBP_FORMAT_TEXT ? MOST_TEXT_BYTES : MOST_HTML_BYTES;
    request.view = profile->views ? request.view : NBP_SHOW_ALL;
    nbp_text report = {0};
    nbp_render_profile(profile, &request, &report);
    return report;
}

static void publish(const nbp_live *live, const nbp_text *text, const nbp_text *html) {
    nbp_text content = {0};
    nbp_text_add(&content, "{\"data\":{\"text/plain\":");
    nbp_json_quote(&content, text->bytes, text->size_bytes);
    nbp_text_add(&content, ",\"text/html\":");
    nbp_json_quote(&content, html->bytes, html->size_bytes);
    nbp_text_add(&content, "},\"metadata\":{},\"transient\":{\"display_id\":");
    nbp_json_add_string(&content, live->display_id);
    nbp_text_add(&content, "}}");
    if (!content.failed) {
        live->outlet->update(live->outlet, &content);
    }
    nbp_text_free(&content);
}

/* A failed update is made up for by the next one, or by the final report. */
static void call_python(const nbp_live *live, const nbp_text *text, const nbp_text *html) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyThreadState *state = PyThreadState_Get();
    PyThreadState_EnterTracing(state); /* so that no profiler or debugger sees it */
    Py_XDECREF(PyObject_CallFunction(live->update, "NN", nbp_string_to_python(text->bytes),
                                     nbp_string_to_python(html->bytes)));
    PyErr_Clear();
    PyThreadState_LeaveTracing(state);
    PyGILState_Release(gil);
}

void nbp_live_show(nbp_live *live, const nbp_profile *profile) {
    bool is_display = live->outlet || live->update;
    nbp_text text =
        render(live, profile, NBP_FORMAT_TEXT, is_display ? 0 : nbp_pane_columns(&live->pane));
    nbp_text html = is_display ? render(live, profile, NBP_FORMAT_HTML, 0) : (nbp_text){0};
    bool is_whole = text.bytes && !text.failed && !html.failed;
    if (is_whole && live->outlet) {
        publish(live, &text, &html);
    } else if (is_whole && live->update && Py_IsInitialized()) {
        call_python(live, &text, &html);
    } else if (is_whole && !is_display) {
        nbp_pane_draw(&live->pane, text.bytes);
    }
    nbp_text_free(&text);
    nbp_text_free(&html);
}
