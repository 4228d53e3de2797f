/* Every option and advanced setting, defined once. The magics, ProfileOptions, keyword arguments,
 * the command line and docs/options.md all come from these tables.
 *
 * Constant data: any thread, no GIL. */
#ifndef NBP_MAGICS_OPTIONS_TABLE_H
#define NBP_MAGICS_OPTIONS_TABLE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    NBP_VALUE_NONE,
    NBP_VALUE_BOOL,
    NBP_VALUE_INTEGER,
    NBP_VALUE_REAL,
    NBP_VALUE_TEXT,
} nbp_value_type;

typedef struct {
    nbp_value_type type;
    int64_t integer; /* also a bool's 0 or 1 */
    double real;
    const char *text;
} nbp_value;

typedef enum {
    NBP_OPTION_SWITCH, /* its flag gives it the value that it does not start with */
    NBP_OPTION_INTEGER,
    NBP_OPTION_PERCENT,
    NBP_OPTION_CHOICE,
    NBP_OPTION_PATH,
    NBP_OPTION_NAMES,    /* a list; each use of the flag adds one */
    NBP_OPTION_RANKS,    /* a list of integers */
    NBP_OPTION_STEP,     /* an integer; the flag also sets the next row, as START:END */
    NBP_OPTION_SETTINGS, /* a dict whose keys are the rows of nbp_settings */
    NBP_OPTION_OBJECT,   /* any object; the flag gives the name of a variable */
    NBP_OPTION_PRESET,   /* names a whole ProfileOptions, so it is not an attribute of one */
} nbp_option_kind;

typedef struct {
    const char *word;  /* NULL ends a list of choices */
    const char *means; /* NULL unless `word` is another name for this choice */
} nbp_choice;

typedef struct {
    const char *name; /* NULL ends a table */
    const char *short_flag, *long_flag, *placeholder;
    const nbp_choice *choices;
    int64_t least, most; /* of an integer; a `most` of 0 sets no bound */
    nbp_value initial;
    const char *help;
    nbp_option_kind kind;
    bool shapes_report; /* each stacked magic has its own; the rest shape their one recording */
    bool magic_only;    /* means nothing on the command line */
} nbp_option;

extern const nbp_option nbp_options[];
extern const nbp_option nbp_settings[];

/* The row of `table` with this name, or NULL. */
const nbp_option *nbp_option_named(const nbp_option *table, const char *name);
const nbp_option *nbp_option_flagged(const char *flag);

#endif
