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

const char *nbp_home_file(const nbp_profile *profile) {
    const char *file = nbp_profile_file(profile);
    return file && !is_notebook_cell(file) ? file : NULL;
}

/* IPython's console names a cell <ipython-input-3-HASH>, and kernels FOLDER/HASH.py. */
static bool is_cell(const char *file) {
    const char *name = basename(file);
    size_t digits = strspn(name, "0123456789");
    return strncmp(file, "<ipython-input-", strlen("<ipython-input-")) == 0 ||
           (digits >= 5 && strcmp(name + digits, ".py") == 0);
}

nbp_shown nbp_file_name(const char *file) {
    if (!file || is_cell(file)) {
        return nbp_show("another cell", FILE_COLUMNS);
    }
    const char *root = strstr(file, "-packages/");
    root = root ? root : strstr(file, "/python3.");
    const char *below = root ? strchr(root + 1, '/') : NULL;
    return nbp_show(below ? below + 1 : basename(file), FILE_COLUMNS);
}

nbp_shown nbp_location(const char *home, const char *file, int64_t line) {
    bool is_home = file && home && strcmp(file, home) == 0;
    nbp_shown location = file && !is_home ? nbp_file_name(file) : nbp_show("", 0);
    if (file && line > 0) {
        const char *joint = is_home                                   ? "line "
                            : is_cell(file) || is_notebook_cell(file) ? ", line "
                                                                      : ":";
        size_t size = strlen(location.text);
        snprintf(location.text + size, sizeof location.text - size, "%s%" PRId64, joint, line);
    }
    return location;
}

nbp_shown nbp_quote(const char *source) {
    return nbp_show(source ? source + strspn(source, " \t") : "", QUOTE_COLUMNS);
}

nbp_shown nbp_short_name(const char *name) {
    static const char scope[] = "<locals>.";
    for (const char *found; name && (found = strstr(name, scope));) {
        name = found + sizeof scope - 1;
    }
    return nbp_show(name, QUOTE_COLUMNS);
}
