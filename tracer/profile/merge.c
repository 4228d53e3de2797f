#include "tracer/profile/merge.h"

#include "base/text.h"
#include "tracer/profile/check.h"
#include "tracer/profile/figures.h"
#include "tracer/profile/merge_rows.h"
#include "tracer/profile/schema.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void copy_fields(nbp_profile *owner, const nbp_field *fields, void *copy, const void *row) {
    for (const nbp_field *field = fields; field->name; field++) {
        if (field->is_string) {
            *nbp_field_string(field, copy) = nbp_profile_keep(owner, *nbp_field_string(field, row));
        } else {
            *nbp_field_number(field, copy) = *nbp_field_number(field, row);
        }
    }
}

static bool add_rank(nbp_profile *merged, const nbp_profile *rank) {
    nbp_profile **slot = nbp_array_push(&merged->per_rank);
    if (!slot || !(*slot = nbp_profile_new(NULL))) {
        return false;
    }
    nbp_profile *copy = *slot;
    copy_fields(copy, nbp_profile_fields, copy, rank);
    for (size_t at = 0; at < rank->notes.count; at++) {
        nbp_profile_note(copy, "%s", rank->notes.items[at]);
    }
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        for (size_t at = 0; at < nbp_table_rows(table, rank)->count; at++) {
            void *row = nbp_profile_add_at(copy, table->offset);
            if (!row) {
                return false;
            }
            copy_fields(copy, table->fields, row, nbp_table_row(table, rank, at));
        }
    }
    return !copy->incomplete;
}

static int compare(int64_t left, int64_t right) {
    return (left > right) - (left < right);
}

static int by_rank(const void *left_slot, const void *right_slot) {
    const nbp_profile *left = *(nbp_profile *const *)left_slot;
    const nbp_profile *right = *(nbp_profile *const *)right_slot;
    return left->rank != right->rank ? compare(left->rank, right->rank)
                                     : compare(left->start_unix_ns, right->start_unix_ns);
}

static int by_step(const void *left, const void *right) {
    return compare(((const nbp_step_row *)left)->step, ((const nbp_step_row *)right)->step);
}

static void add_figures(nbp_profile *merged, const nbp_profile *rank) {
    merged->views |= rank->views;
    for (const nbp_field *field = nbp_profile_fields; field->name; field++) {
        int64_t *figure = nbp_field_number(field, merged), own = *nbp_field_number(field, rank);
        if (field->role != NBP_FIELD_KEY) {
            *figure = nbp_combine(field->role, *figure, own);
        }
    }
}

static void note_ranks(nbp_profile *merged) {
    nbp_profile **ranks = merged->per_rank.items;
    const nbp_profile *repeated = NULL;
    bool views_differ = false;
    for (size_t at = 1; at < merged->per_rank.count; at++) {
        repeated = !repeated && ranks[at]->rank == ranks[at - 1]->rank ? ranks[at] : repeated;
        views_differ |= ranks[at]->views != ranks[0]->views;
    }
    if (repeated) {
        nbp_profile_note(merged,
                         "Rank %" PRId64
                         " was given more than once, so these profiles may come from "
                         "different runs. Each one counts as a rank.",
                         repeated->rank);
    }
    if (views_differ) {
        nbp_profile_note(merged, "The ranks recorded different views. A rank counts as 0 in a view "
                                 "that it did not record.");
    }
}

/* A note that all ranks share stands once. Of the others, the first few stand, with their rank. */
static bool carry_notes(nbp_profile *merged) {
    enum {
        MOST_OWN_NOTES = 16
    };
    nbp_map ranks_with = {0};
    size_t own_count = 0, rank_count = merged->per_rank.count;
    bool done = true;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t at = 0; done && at < rank_count; at++) {
            const nbp_profile *rank = merged->per_rank.items[at];
            for (size_t row = 0; done && row < rank->notes.count; row++) {
                const char *note = nbp_profile_keep(merged, rank->notes.items[row]);
                uint64_t count = nbp_map_get(&ranks_with, (uintptr_t)note);
                if (pass == 0) {
                    done = nbp_map_put(&ranks_with, (uintptr_t)note, count + 1);
                } else if (count == rank_count) {
                    nbp_profile_note(merged, "%s", note);
                } else if (own_count++ < MOST_OWN_NOTES) {
                    nbp_profile_note(merged, "Rank %" PRId64 ": %s", rank->rank, note);
                }
            }
        }
    }
    if (own_count > MOST_OWN_NOTES) {
        nbp_profile_note(merged, "%zu more notes are in the ranks' own profiles, in per_rank.",
                         own_count - MOST_OWN_NOTES);
    }
    nbp_map_free(&ranks_with);
    return done;
}

static bool merge_ranks(nbp_profile *merged) {
    qsort(merged->per_rank.items, merged->per_rank.count, sizeof *merged->per_rank.items, by_rank);
    merged->rank = NBP_NONE;
    for (size_t at = 0; at < merged->per_rank.count; at++) {
        add_figures(merged, merged->per_rank.items[at]);
    }
    note_ranks(merged);
    if (!carry_notes(merged) || !nbp_merge_rows(merged, true)) {
        return false;
    }
    if (merged->steps.count) {
        qsort(merged->steps.items, merged->steps.count, sizeof *merged->steps.items, by_step);
    }
    return true;
}

static nbp_profile *finished(nbp_profile *profile, bool done, nbp_error *error) {
    if (!done || profile->incomplete || !nbp_sums_check(profile, error)) {
        nbp_fail_memory(error); /* unless there is an earlier cause */
        nbp_profile_destroy(&profile);
    }
    return profile;
}

nbp_profile *nbp_profile_merge(const nbp_profile *const *profiles, size_t count, nbp_error *error) {
    nbp_profile *merged = nbp_profile_new(error);
    bool done = merged != NULL;
    size_t idle_count = 0;
    for (size_t at = 0; done && at < count; at++) {
        const nbp_profile *given = profiles[at];
        for (size_t rank = 0; done && rank < given->per_rank.count; rank++) {
            done = add_rank(merged, given->per_rank.items[rank]);
        }
        if (!given->per_rank.count) {
            idle_count += !given->views;
            done = !given->views || add_rank(merged, given);
        }
    }
    if (done && !merged->per_rank.count) {
        done = nbp_fail(error, NBP_ERROR_VALUE, "there is nothing to merge: %s",
                        count ? "none of the profiles recorded anything" : "no profile was given");
    }
    done = done && merge_ranks(merged);
    if (done && idle_count) {
        nbp_profile_note(merged, "Left out, because they recorded nothing: %zu of the profiles.",
                         idle_count);
    }
    return finished(merged, done, error);
}

static bool append_run(nbp_profile *joined, const nbp_profile *run) {
    for (size_t at = 0; at < run->notes.count; at++) {
        nbp_profile_note(joined, "%s", run->notes.items[at]);
    }
    int64_t offset_ns =
        run->start_unix_ns == NBP_NONE ? 0 : run->start_unix_ns - joined->start_unix_ns;
    for (size_t at = 0; at < run->events.count; at++) {
        nbp_event_row *event = nbp_profile_add(joined, events);
        if (!event) {
            return false;
        }
        copy_fields(joined, nbp_table_named("events")->fields, event, &run->events.items[at]);
        event->start_ns += offset_ns;
        event->launch_ns += event->launch_track ? offset_ns : 0;
    }
    return true;
}

nbp_profile *nbp_profile_join(const nbp_profile *const *profiles, size_t count, nbp_error *error) {
    nbp_profile *joined = nbp_profile_new(error);
    if (!joined) {
        return NULL;
    }
    bool done = true;
    for (size_t at = 0; done && at < count; at++) {
        add_figures(joined, profiles[at]);
        done = add_rank(joined, profiles[at]);
    }
    done = done && nbp_merge_rows(joined, false);
    for (size_t at = 0; at < joined->per_rank.count; at++) {
        done = done && append_run(joined, joined->per_rank.items[at]);
        nbp_profile_destroy(&joined->per_rank.items[at]);
    }
    nbp_array_free(&joined->per_rank);
    return finished(joined, done, error);
}
