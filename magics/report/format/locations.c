#include "magics/report/format/locations.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    FILE_COLUMNS = 120,
    QUOTE_COLUMNS = 60,
};

/* `nbprof run` calls a notebook's cells "NAME.ipynb cell 3". */
static bool is_notebook_cell(const char *file) {
    return strcasestr(file, ".ipynb cell ") != NULL;
}

bool nbp_is_notebook(const nbp_profile *profile) {
    const char *file = nbp_profile_file(profile);
    return file && is_notebook_cell(file);
}

const char *nbp_home_file(const nbp_profile *profile) {
    return nbp_is_notebook(profile) ? NULL : nbp_profile_file(profile);
}

/* IPython's console names a cell <ipython-input-3-HASH>, and kernels FOLDER/HASH.py. */
static bool is_cell(const char *file) {
    const char *name = basename(file);
    size_t digits = strspn(name, "0123456789");
    return strncmp(file, "<ipython-input-", strlen("<ipython-input-")) == 0 ||
           (digits >= 5 && strcmp(name + digits, ".py") == 0);
}

static nbp_shown file_name(const char *file) {
    if (!file || is_cell(file)) {
        return nbp_show("another cell", FILE_COLUMNS);
    }
    const char *root = strstr(file, "-packages/");
    root = root ? root : strstr(file, "/python3.");
    const char *below = root ? strchr(root + 1, '/') : NULL;
    return nbp_show(below ? below + 1 : basename(file), FILE_COLUMNS);
}

nbp_shown nbp_cell_name(const char *file, int64_t cell) {
    nbp_shown name = file_name(file);
    if (cell >= 0 && !(file && is_notebook_cell(file))) {
        snprintf(name.text, sizeof name.text, "In[%" PRId64 "]", cell);
    }
    return name;
}

nbp_shown nbp_cell_location(const char *home, const char *file, int64_t cell, int64_t line) {
    bool is_home = file && home && strcmp(file, home) == 0;
    nbp_shown location = file && !is_home ? nbp_cell_name(file, cell) : nbp_show("", 0);
    if (file && line > 0) {
        bool is_in_cell = cell >= 0 || is_cell(file) || is_notebook_cell(file);
        const char *joint = is_home ? "line " : is_in_cell ? ", line " : ":";
        size_t size = strlen(location.text);
        snprintf(location.text + size, sizeof location.text - size, "%s%" PRId64, joint, line);
    }
    return location;
}

const char *nbp_unindented(const char *source) {
    return source ? source + strspn(source, " \t") : "";
}

nbp_shown nbp_quote(const char *source) {
    return nbp_show(nbp_unindented(source), QUOTE_COLUMNS);
}

nbp_shown nbp_short_name(const char *name) {
    static const char scope[] = "<locals>.";
    for (const char *found; name && (found = strstr(name, scope));) {
        name = found + sizeof scope - 1;
    }
    return nbp_show(name, QUOTE_COLUMNS);
}
