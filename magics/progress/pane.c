#include "magics/progress/pane.h"

#include "base/log_line.h"
#include "base/text.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define DOWN_OR_SCROLL "\033D"
#define SCROLL_WHOLE_SCREEN "\033[r"
#define CLEAR_BELOW "\033[J"
#define CLEAR_ROW "\033[2K"
#define NO_WRAPPING "\033[?7l"
#define WRAPPING "\033[?7h"

enum {
    MOST_ROWS = 16
};

static struct winsize size_of(const nbp_pane *pane) {
    struct winsize size = {0};
    ioctl(pane->descriptor, TIOCGWINSZ, &size);
    return size;
}

size_t nbp_pane_columns(const nbp_pane *pane) {
    return size_of(pane).ws_col;
}

static void add_closing(const nbp_pane *pane, nbp_text *codes) {
    if (pane->rows) {
        nbp_text_add(codes, SAVE_CURSOR SCROLL_WHOLE_SCREEN RESTORE_CURSOR CLEAR_BELOW);
    }
}

/* In one write, so that it does not mix with the program's. */
static void send(const nbp_pane *pane, nbp_text *codes) {
    if (!codes->failed && isatty(pane->descriptor)) {
        nbp_write_all(pane->descriptor, codes->bytes, codes->size_bytes);
    }
    nbp_text_free(codes);
}

void nbp_pane_draw(nbp_pane *pane, const char *lines) {
    int screen_rows = size_of(pane).ws_row, rows = screen_rows / 3;
    rows = rows < MOST_ROWS ? rows : MOST_ROWS;
    pid_t foreground = tcgetpgrp(pane->descriptor);
    if (!rows || (foreground > 0 && foreground != getpgrp())) {
        return;
    }
    nbp_text codes = {0};
    if (screen_rows != pane->screen_rows) {
        add_closing(pane, &codes);
        for (int row = 0; row < rows; row++) {
            nbp_text_add(&codes, DOWN_OR_SCROLL);
        }
        nbp_text_format(&codes, "\033[%dA" SAVE_CURSOR "\033[1;%dr" RESTORE_CURSOR, rows,
                        screen_rows - rows);
    }
    *pane = (nbp_pane){pane->descriptor, rows, screen_rows};
    nbp_text_add(&codes, SAVE_CURSOR NO_WRAPPING);
    for (int row = screen_rows - rows + 1; row <= screen_rows; row++) {
        size_t size = strcspn(lines, "\n");
        nbp_text_format(&codes, "\033[%d;1H" CLEAR_ROW "%.*s", row, (int)size, lines);
        lines += size + (lines[size] != '\0');
    }
    nbp_text_add(&codes, WRAPPING RESTORE_CURSOR);
    send(pane, &codes);
}

void nbp_pane_close(nbp_pane *pane) {
    nbp_text codes = {0};
    add_closing(pane, &codes);
    send(pane, &codes);
    pane->rows = pane->screen_rows = 0;
}
