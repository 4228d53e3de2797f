/* Any view of a profile as a tree of frames, which is what a flame graph shows. No GIL. */
#ifndef NBP_MAGICS_EXPORT_STACKS_H
#define NBP_MAGICS_EXPORT_STACKS_H

#include "tracer/profile/figures.h"

enum {
    /* The most callers that a format repeats for each stack. With no limit, the size of a file
     * would grow with the square of the depth. */
    NBP_MOST_SPELLED_DEPTH = 256
};

typedef struct {
    const char *name, *file; /* the file may be NULL, and the line NBP_NONE */
    int64_t line;
} nbp_stack_frame;

typedef struct {
    int64_t parent; /* another node, or NBP_NONE */
    size_t frame;
    nbp_figures weights; /* its own, without its children's; NBP_NONE where not measured */
} nbp_stack_node;

typedef struct {
    NBP_ARRAY(nbp_stack_frame) frames;
    NBP_ARRAY(nbp_stack_node) nodes;
    NBP_ARRAY(size_t) path; /* frames, innermost first: see nbp_stacks_trace */
    nbp_names names;
    bool failed; /* memory ran out */
} nbp_stacks;

/* `view` is "functions", "lines" or "layers". The stacks borrow the profile's strings. */
nbp_stacks nbp_stacks_of(const nbp_profile *profile, const char *view);
void nbp_stacks_free(nbp_stacks *stacks);

/* Whether stacks are exported with this figure as their weight, and some node has any of it. */
bool nbp_stacks_have_weight(const nbp_stacks *stacks, nbp_figure_id figure);

/* Sets `path` to the frames from `node` up to its root. */
void nbp_stacks_trace(nbp_stacks *stacks, size_t node);

/* `depth` is how many nodes stand above this one. */
typedef void nbp_stack_visitor(const nbp_stacks *stacks, const nbp_stack_node *node, size_t depth,
                               void *context);

/* Visits each node before its children, and after them unless `leave` is NULL. */
void nbp_stacks_walk(nbp_stacks *stacks, nbp_stack_visitor *enter, nbp_stack_visitor *leave,
                     void *context);

#endif
