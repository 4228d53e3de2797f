#include "tracer/cpython/greenlets.h"

#include "tracer/lines/python/suspended_frames.h"

static uint64_t key_of(nbp_frame frame) {
    return (uintptr_t)frame.code + frame.unit * 2;
}

static uint64_t count_one_more(nbp_map *counts, nbp_frame frame) {
    uint64_t count = nbp_map_get(counts, key_of(frame)) + 1;
    nbp_map_put(counts, key_of(frame), count);
    return count;
}

static void visit_at_start(void *context, nbp_stack *stack) {
    nbp_suspended_frames *frames = context;
    for (nbp_frame frame; stack->next(stack, &frame);) {
        nbp_plan *plan = nbp_sources_plan(frames->sources, frame.code);
        if (nbp_plan_unit(plan, frame.unit)) {
            plan->stops[frame.unit]--;
        } else {
            count_one_more(&frames->untraced, frame);
        }
    }
}

void nbp_suspended_frames_note_start(nbp_suspended_frames *frames) {
    nbp_greenlets_visit_suspended(visit_at_start, frames);
}

typedef struct {
    const nbp_suspended_frames *frames;
    nbp_map seen;
    int change;
} ending;

static void visit_at_end(void *context, nbp_stack *stack) {
    ending *end = context;
    for (nbp_frame frame; stack->next(stack, &frame);) {
        nbp_plan *plan = nbp_sources_plan(end->frames->sources, frame.code);
        if (nbp_plan_unit(plan, frame.unit) &&
            count_one_more(&end->seen, frame) >
                nbp_map_get(&end->frames->untraced, key_of(frame))) {
            plan->stops[frame.unit] += end->change;
        }
    }
}

void nbp_suspended_frames_note_end(const nbp_suspended_frames *frames, int change) {
    ending end = {.frames = frames, .change = change};
    nbp_greenlets_visit_suspended(visit_at_end, &end);
    nbp_map_free(&end.seen);
}

void nbp_suspended_frames_free(nbp_suspended_frames *frames) {
    nbp_map_free(&frames->untraced);
}
