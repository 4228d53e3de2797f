#include "magics/options/values.h"

#include "magics/options/check.h"

#include <ctype.h>
#include <string.h>

/* Digits, with underscores as in Python, and a fraction. strtod would follow the user's locale. */
static nbp_value read_number(const char *text, bool is_percent) {
    const nbp_value unread = {NBP_VALUE_TEXT, .text = text};
    int sign = *text == '-' ? -1 : 1;
    const char *at = text + (sign < 0);
    nbp_value value = {.type = NBP_VALUE_INTEGER};
    bool has_digit = false;
    for (; isdigit((unsigned char)*at) || (*at == '_' && has_digit); at++) {
        has_digit = true;
        if (*at != '_' &&
            (__builtin_mul_overflow(value.integer, 10, &value.integer) ||
             __builtin_add_overflow(value.integer, sign * (*at - '0'), &value.integer))) {
            return unread;
        }
    }
    if (is_percent && *at == '.') {
        double digits = (double)value.integer, scale = 1;
        for (at++; isdigit((unsigned char)*at); at++) {
            digits = digits * 10 + sign * (*at - '0');
            scale *= 10;
            has_digit = true;
        }
        value = (nbp_value){NBP_VALUE_REAL, .real = digits / scale};
    }
    at += is_percent && *at == '%';
    return has_digit && !*at ? value : unread;
}

/* `rule` is the row that says what is valid: the option itself, or an advanced setting. */
static bool add_one(nbp_flags *flags, const nbp_option *option, const nbp_option *rule,
                    const char *label, const char *text, nbp_error *error) {
    nbp_value value = {NBP_VALUE_TEXT, .text = text};
    if (!text) {
        value = rule->kind == NBP_OPTION_SWITCH
                    ? (nbp_value){NBP_VALUE_BOOL, .integer = !rule->initial.integer}
                    : (nbp_value){.type = NBP_VALUE_NONE};
    } else if (rule->kind == NBP_OPTION_INTEGER || rule->kind == NBP_OPTION_STEP ||
               rule->kind == NBP_OPTION_RANKS || rule->kind == NBP_OPTION_PERCENT) {
        value = read_number(text, rule->kind == NBP_OPTION_PERCENT);
    }
    if (!nbp_option_check(rule, label, &value, error)) {
        return false;
    }
    if (value.text && !(value.text = nbp_names_keep(&flags->strings, value.text))) {
        return nbp_fail_memory(error);
    }
    nbp_given *given = nbp_array_push(&flags->given);
    if (!given) {
        return nbp_fail_memory(error);
    }
    *given = (nbp_given){option, rule == option ? NULL : rule->name, value};
    return true;
}

static bool add_ranks(nbp_flags *flags, const nbp_option *option, const char *flag, char *text,
                      nbp_error *error) {
    for (const char *rank; (rank = strsep(&text, ","));) {
        if (!add_one(flags, option, option, flag, rank + strspn(rank, " "), error)) {
            return false;
        }
    }
    return true;
}

bool nbp_flags_add(nbp_flags *flags, const nbp_option *option, const char *flag, char *text,
                   nbp_error *error) {
    if (option->kind == NBP_OPTION_RANKS) {
        return add_ranks(flags, option, flag, text, error);
    }
    if (option->kind != NBP_OPTION_STEP && option->kind != NBP_OPTION_SETTINGS) {
        return add_one(flags, option, option, flag, text, error);
    }
    const char *left = strsep(&text, option->kind == NBP_OPTION_STEP ? ":" : "=");
    if (!text) {
        return nbp_fail(error, NBP_ERROR_VALUE, "%s takes %s, not '%.80s'", flag,
                        option->placeholder, left);
    }
    if (option->kind == NBP_OPTION_STEP) {
        return add_one(flags, option, option, flag, *left ? left : NULL, error) &&
               add_one(flags, option + 1, option + 1, flag, *text ? text : NULL, error);
    }
    const nbp_option *setting = nbp_option_require(nbp_settings, left, error);
    return setting && add_one(flags, option, setting, setting->name, text, error);
}
