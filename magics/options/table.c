#include "magics/options/table.h"

#include "tracer/profile/figure_table.h"

#include <string.h>

#define SWITCH(on) .kind = NBP_OPTION_SWITCH, .initial = {NBP_VALUE_BOOL, .integer = (on)}
#define INTEGER(value)                                                                             \
    .kind = NBP_OPTION_INTEGER, .initial = {NBP_VALUE_INTEGER, .integer = (value)}

#define SORT_KEY(id, word, figure) {word, NULL},
static const nbp_choice sort_keys[] = {
    NBP_SORT_KEYS(SORT_KEY){"name", NULL},
    {"tottime", "self"},
    {"time", "self"},
    {"cumulative", "total"},
    {"cumtime", "total"},
    {"ncalls", "calls"},
    {"hits", "calls"},
    {0},
};
static const nbp_choice devices[] = {
    {"auto", NULL}, {"cuda", NULL}, {"opencl", NULL}, {"none", NULL}, {0},
};
static const nbp_choice step_sources[] = {{"optimizer", NULL}, {0}};

const nbp_option nbp_options[] = {
    {.name = "functions",
     .short_flag = "-f",
     .long_flag = "--function",
     .placeholder = "FUNCTION",
     .kind = NBP_OPTION_NAMES,
     .help = "Also trace the lines of this function. May be repeated."},
    {.name = "modules",
     .short_flag = "-m",
     .long_flag = "--module",
     .placeholder = "MODULE",
     .kind = NBP_OPTION_NAMES,
     .help = "Also trace the lines of this module. May be repeated."},
    {.name = "follow",
     .long_flag = "--follow",
     SWITCH(false),
     .help = "Also trace the lines of all your own code that runs: earlier cells, and files that "
             "are not installed."},
    {.name = "sort",
     .short_flag = "-s",
     .long_flag = "--sort",
     .placeholder = "KEY",
     .kind = NBP_OPTION_CHOICE,
     .choices = sort_keys,
     .shapes_report = true,
     .help = "Order the rows. %prun's tottime, time, cumulative, cumtime and ncalls work too, and "
             "hits means calls."},
    {.name = "limit",
     .short_flag = "-l",
     .long_flag = "--limit",
     .placeholder = "N",
     .kind = NBP_OPTION_INTEGER,
     .least = 1,
     .shapes_report = true,
     .help = "Show at most this many rows."},
    {.name = "quiet",
     .short_flag = "-q",
     .long_flag = "--quiet",
     SWITCH(false),
     .shapes_report = true,
     .help = "Show no report."},
    {.name = "live",
     .long_flag = "--live",
     SWITCH(false),
     .shapes_report = true,
     .help = "Show the report at once, and update it about each second."},
    {.name = "return_profile",
     .short_flag = "-r",
     .long_flag = "--return",
     SWITCH(false),
     .shapes_report = true,
     .magic_only = true,
     .help = "Return the Profile instead of the last expression."},
    {.name = "dump",
     .short_flag = "-D",
     .long_flag = "--dump",
     .placeholder = "FILE",
     .kind = NBP_OPTION_PATH,
     .shapes_report = true,
     .help = "Write the function view as .prof, or the line view as .lprof. The suffix of any "
             "other export format selects that format."},
    {.name = "text_file",
     .short_flag = "-T",
     .long_flag = "--text-file",
     .placeholder = "FILE",
     .kind = NBP_OPTION_PATH,
     .shapes_report = true,
     .help = "Write the text report to a file."},
    {.name = "device",
     .long_flag = "--device",
     .placeholder = "NAME",
     .kind = NBP_OPTION_CHOICE,
     .choices = devices,
     .initial = {NBP_VALUE_TEXT, .text = "auto"},
     .help = "Where to measure device time. auto uses what the process uses; naming a back end "
             "that cannot start is an error."},
    {.name = "sample",
     .long_flag = "--sample",
     SWITCH(false),
     .help = "Sample the time only: no counts, and no slowdown."},
    {.name = "workers",
     .long_flag = "--no-workers",
     SWITCH(true),
     .help = "Child processes are measured, unless this flag or False turns that off."},
    {.name = "cluster",
     .long_flag = "--cluster",
     .placeholder = "NAME",
     .kind = NBP_OPTION_OBJECT,
     .magic_only = true,
     .help = "Also measure the workers of this dask.distributed client, on any machine."},
    {.name = "memory",
     .long_flag = "--memory",
     SWITCH(false),
     .help = "Also measure how much memory each line and function takes, and keeps."},
    {.name = "native",
     .long_flag = "--native",
     SWITCH(false),
     .help =
         "Also sample the C, C++, Rust, Fortran and generated functions under each Python call."},
    {.name = "timeline",
     .long_flag = "--timeline",
     SWITCH(false),
     .help = "Also record each call and launch in time order. Saving to a folder implies it."},
    {.name = "layers",
     .long_flag = "--layers",
     SWITCH(false),
     .help = "Record the tree of torch modules."},
    {.name = "depth",
     .long_flag = "--depth",
     .placeholder = "N",
     .kind = NBP_OPTION_INTEGER,
     .least = 1,
     .shapes_report = true,
     .help = "Show this many levels of the layer tree."},
    {.name = "min_share",
     .long_flag = "--min-share",
     .placeholder = "PCT",
     .kind = NBP_OPTION_PERCENT,
     .shapes_report = true,
     .help = "Hide layers that took less than this percentage of the time."},
    {.name = "enable",
     SWITCH(true),
     .help = "If false, the code just runs, and its Profile is empty."},
    {.name = "ranks",
     .long_flag = "--ranks",
     .placeholder = "0,2",
     .kind = NBP_OPTION_RANKS,
     .help = "The ranks that record. If none is named, a magic records wherever it runs, and a "
             "script on rank 0."},
    {.name = "all_ranks",
     .long_flag = "--all-ranks",
     SWITCH(false),
     .help = "Record on every rank, whichever ranks are named."},
    {.name = "step_start",
     .long_flag = "--steps",
     .placeholder = "START:END",
     .kind = NBP_OPTION_STEP,
     .help = "Record from step START, counted from 0, up to but not including step END. Either "
             "may be left out. nbprof.step() ends a step."},
    {.name = "step_end",
     .kind = NBP_OPTION_INTEGER,
     .help = "The first step after the recorded ones."},
    {.name = "step_on",
     .long_flag = "--step-on",
     .placeholder = "EVENT",
     .kind = NBP_OPTION_CHOICE,
     .choices = step_sources,
     .help = "End a step at each step of a torch optimizer, for loops that a library owns."},
    {.name = "save_path",
     .long_flag = "--save-dir",
     .placeholder = "DIR",
     .kind = NBP_OPTION_PATH,
     .help = "Save each recording rank's profile and Chrome trace in this folder, which is made "
             "if missing. Earlier files are never overwritten."},
    {.name = "advanced_configuration",
     .long_flag = "--set",
     .placeholder = "KEY=VALUE",
     .kind = NBP_OPTION_SETTINGS,
     .help = "Change an advanced setting. May be repeated."},
    {.name = "options",
     .long_flag = "--options",
     .placeholder = "NAME",
     .kind = NBP_OPTION_PRESET,
     .magic_only = true,
     .help = "Start from this ProfileOptions instead of nbprof.options."},
    {0},
};

const nbp_option nbp_settings[] = {
    {.name = "max_events",
     INTEGER(200000),
     .least = 0,
     .help = "The most events that a timeline holds. A note counts the dropped ones."},
    {.name = "max_device_records",
     INTEGER(1000000),
     .least = 1,
     .help = "The most device records that may wait to be read. A note counts the dropped ones."},
    {.name = "sample_interval_us",
     INTEGER(1000),
     .least = 50,
     .most = 1000000,
     .help = "Microseconds between samples, or more where one is costly."},
    {.name = "checkpoint_seconds",
     INTEGER(30),
     .least = 0,
     .help =
         "How often a profile with an output file or folder saves what it has so far. 0 is never."},
    {.name = "cupti_path",
     .kind = NBP_OPTION_PATH,
     .help = "The libcupti to load, instead of the one that belongs to the process's CUDA."},
    {0},
};

const nbp_option *nbp_option_named(const nbp_option *table, const char *name) {
    for (const nbp_option *option = table; option->name; option++) {
        if (strcmp(option->name, name) == 0) {
            return option;
        }
    }
    return NULL;
}

const nbp_option *nbp_option_flagged(const char *flag) {
    for (const nbp_option *option = nbp_options; option->name; option++) {
        if ((option->short_flag && strcmp(option->short_flag, flag) == 0) ||
            (option->long_flag && strcmp(option->long_flag, flag) == 0)) {
            return option;
        }
    }
    return NULL;
}
