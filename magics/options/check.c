#include "magics/options/check.h"

#include "magics/options/nearest.h"

#include <inttypes.h>
#include <string.h>

const nbp_option *nbp_option_require(const nbp_option *table, const char *name, nbp_error *error) {
    const nbp_option *found = nbp_option_named(table, name);
    if (!found) {
        nbp_nearest nearest = {.typed = name};
        for (const nbp_option *option = table; option->name; option++) {
            nbp_nearest_offer(&nearest, option->name);
            if (option->long_flag) {
                nbp_nearest_offer_as(&nearest, option->name, option->long_flag);
            }
        }
        nbp_error_set(error, NBP_ERROR_VALUE, "unknown %s '%.80s'; did you mean '%s'?",
                      table == nbp_settings ? "advanced setting" : "option", name, nearest.best);
    }
    return found;
}

void nbp_option_describe(const nbp_option *option, nbp_text *text) {
    switch (option->kind) {
    case NBP_OPTION_SWITCH:
        nbp_text_add(text, "True or False");
        break;
    case NBP_OPTION_INTEGER:
    case NBP_OPTION_STEP:
        nbp_text_format(text, "a whole number from %" PRId64, option->least);
        if (option->most) {
            nbp_text_format(text, " to %" PRId64, option->most);
        }
        break;
    case NBP_OPTION_PERCENT:
        nbp_text_add(text, "a number from 0 to 100");
        break;
    case NBP_OPTION_CHOICE:
        for (const nbp_choice *at = option->choices; at->word && !at->means; at++) {
            bool last = !at[1].word || at[1].means;
            nbp_text_format(text, "%s%s",
                            at == option->choices ? ""
                            : last                ? " or "
                                                  : ", ",
                            at->word);
        }
        break;
    case NBP_OPTION_PATH:
        nbp_text_add(text, "a path");
        break;
    case NBP_OPTION_NAMES:
        nbp_text_add(text, "names or objects");
        break;
    case NBP_OPTION_RANKS:
        nbp_text_add(text, "whole numbers from 0");
        break;
    case NBP_OPTION_SETTINGS:
        nbp_text_add(text, "a dict");
        break;
    case NBP_OPTION_OBJECT:
        nbp_text_add(text, "an object, or its name");
        break;
    case NBP_OPTION_PRESET:
        nbp_text_add(text, "a ProfileOptions");
        break;
    }
}

static void show_value(const nbp_value *value, nbp_text *text) {
    if (value->type == NBP_VALUE_TEXT) {
        nbp_text_format(text, "'%.80s'", value->text);
    } else if (value->type == NBP_VALUE_REAL) {
        nbp_text_format(text, "the float %g", value->real);
    } else if (value->type == NBP_VALUE_INTEGER) {
        nbp_text_format(text, "%" PRId64, value->integer);
    } else {
        nbp_text_add(text, value->type == NBP_VALUE_NONE ? "None"
                           : value->integer              ? "True"
                                                         : "False");
    }
}

static nbp_error_kind choose(const nbp_option *option, nbp_value *value, const char **suggestion) {
    nbp_nearest nearest = {.typed = value->text};
    for (const nbp_choice *choice = option->choices; choice->word; choice++) {
        if (strcmp(choice->word, value->text) == 0) {
            value->text = choice->means ? choice->means : choice->word;
            return NBP_OK;
        }
        nbp_nearest_offer(&nearest, choice->word);
    }
    *suggestion = nearest.distance <= 2 ? nearest.best : NULL;
    return NBP_ERROR_VALUE;
}

static nbp_error_kind verdict(bool right_type, bool right_value) {
    return !right_type ? NBP_ERROR_TYPE : right_value ? NBP_OK : NBP_ERROR_VALUE;
}

static nbp_error_kind judge(const nbp_option *option, nbp_value *value, const char **suggestion) {
    bool is_text = value->type == NBP_VALUE_TEXT, is_integer = value->type == NBP_VALUE_INTEGER;
    switch (option->kind) {
    case NBP_OPTION_SWITCH:
        if (is_integer && (value->integer == 0 || value->integer == 1)) {
            value->type = NBP_VALUE_BOOL;
        }
        return verdict(value->type == NBP_VALUE_BOOL, true);
    case NBP_OPTION_INTEGER:
    case NBP_OPTION_STEP:
    case NBP_OPTION_RANKS:
        return verdict(is_integer, value->integer >= option->least &&
                                       (!option->most || value->integer <= option->most));
    case NBP_OPTION_PERCENT:
        if (is_integer) {
            *value = (nbp_value){NBP_VALUE_REAL, .real = (double)value->integer};
        }
        return verdict(value->type == NBP_VALUE_REAL, value->real >= 0 && value->real <= 100);
    case NBP_OPTION_CHOICE:
        return is_text ? choose(option, value, suggestion) : NBP_ERROR_TYPE;
    default:
        return verdict(is_text, is_text && *value->text);
    }
}

bool nbp_option_check(const nbp_option *option, const char *label, nbp_value *value,
                      nbp_error *error) {
    if (value->type == NBP_VALUE_NONE && option->initial.type == NBP_VALUE_NONE &&
        option->kind != NBP_OPTION_RANKS) {
        return true;
    }
    const char *suggestion = NULL;
    nbp_error_kind fault = judge(option, value, &suggestion);
    if (fault) {
        nbp_text text = {0};
        nbp_option_describe(option, &text);
        nbp_text_add(&text, ", not ");
        show_value(value, &text);
        if (suggestion) {
            nbp_text_format(&text, "; did you mean '%s'?", suggestion);
        }
        nbp_error_set(error, fault, "%s takes %s", label, nbp_text_string(&text));
        nbp_text_free(&text);
    }
    return !fault;
}
