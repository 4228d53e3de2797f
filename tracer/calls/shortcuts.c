#include "tracer/calls/shortcuts.h"

enum {
    REGION_SLOTS = (1 << NBP_SHORTCUT_BITS) / 32
};

static void settle(nbp_shortcut *shortcut, nbp_call_tracer *tracer) {
    int entries = shortcut->entries_granted - shortcut->entries_left;
    if (entries) {
        nbp_call_tracer_count(tracer, (uint32_t)shortcut->start, shortcut->to, shortcut->kind,
                              entries, shortcut->probe_ticks);
        shortcut->probe_ticks = 0;
        shortcut->entries_granted = shortcut->entries_left;
    }
}

nbp_shortcut_regions nbp_shortcuts_add(nbp_shortcuts *shortcuts, nbp_call_tracer *tracer,
                                       uintptr_t key, uint64_t start, uint32_t to,
                                       nbp_entry_kind kind) {
    nbp_shortcut *shortcut = nbp_shortcuts_slot(shortcuts, key, start);
    settle(shortcut, tracer);
    *shortcut = (nbp_shortcut){.key = key, .start = start, .to = to, .kind = (uint8_t)kind};
    return 1U << (shortcut - shortcuts->slots) / REGION_SLOTS;
}

void nbp_shortcuts_forget(nbp_shortcuts *shortcuts, nbp_call_tracer *tracer, uintptr_t key,
                          nbp_shortcut_regions regions) {
    for (; regions; regions &= regions - 1) {
        nbp_shortcut *first = &shortcuts->slots[(size_t)__builtin_ctz(regions) * REGION_SLOTS];
        for (nbp_shortcut *each = first; each < first + REGION_SLOTS; each++) {
            if (each->key == key || each->key == key + NBP_ENTRY_RESUMPTION) {
                settle(each, tracer);
                *each = (nbp_shortcut){0};
            }
        }
    }
}

bool nbp_shortcuts_enter(nbp_shortcuts *shortcuts, nbp_call_tracer *tracer, nbp_thread *thread,
                         const void *token, uintptr_t key, nbp_shortcut_line line) {
    const nbp_call *top = nbp_thread_top_call(thread);
    if (!top || top->is_muted) {
        return false;
    }
    uint64_t start = nbp_shortcut_start(top->path, line);
    nbp_shortcut *shortcut = nbp_shortcuts_slot(shortcuts, key, start);
    if (shortcut->key != key || shortcut->start != start) {
        return false;
    }
    nbp_call_tracer_enter(tracer, thread, token, shortcut->to, shortcut->kind);
    shortcuts->entries_since_reference_task +=
        (uint32_t)(shortcut->entries_granted - shortcut->entries_left);
    if (tracer->tree.paths.items[shortcut->to].is_hot) {
        settle(shortcut, tracer);
        shortcut->entries_left = shortcut->entries_granted = NBP_SHORTCUT_ENTRIES;
        shortcuts->has_hot_paths = true;
    }
    return true;
}

void nbp_shortcuts_settle(nbp_shortcuts *shortcuts, nbp_call_tracer *tracer) {
    for (size_t at = 0; shortcuts->has_hot_paths && at < NBP_COUNT(shortcuts->slots); at++) {
        settle(&shortcuts->slots[at], tracer);
    }
}
