#include "tracer/layers/layer_rows.h"

#include "tracer/calls/call_rows.h"
#include "tracer/profile/figures.h"
#include "tracer/recording/site.h"

#include <stdlib.h>
#include <string.h>

static const char backward_stack[] = "backward";

typedef struct {
    nbp_profile *profile;
    const nbp_layer_tracer *tracer;
    const nbp_layer_outcome *outcome;
    int64_t no_device_ns;   /* 0, or NBP_NONE where no device was watched */
    int64_t *row_of_branch; /* in `layers` */
    int64_t *op_of_account; /* its row in `layer_ops`; NBP_NONE for a branch's own account */
    nbp_map row_by_key, op_by_key;
    nbp_text text;
} filler;

static int64_t to_ns(const filler *self, int64_t ticks) {
    return nbp_larger((int64_t)((double)ticks * self->outcome->ns_per_tick), 0);
}

static nbp_layer_row *row_of(const filler *self, uint32_t branch) {
    return &self->profile->layers.items[self->row_of_branch[branch]];
}

static bool add_row(filler *self, int64_t parent, const char *name, const char *path) {
    nbp_layer_row *row = nbp_profile_add(self->profile, layers);
    if (row) {
        row->parent = parent;
        row->name = nbp_profile_keep(self->profile, name);
        row->path = nbp_profile_keep(self->profile, path);
        row->calls = row->host_ns = 0;
        row->device_ns = self->no_device_ns;
        row->backward_host_ns = self->outcome->has_ops ? 0 : NBP_NONE;
        row->backward_device_ns = self->outcome->has_ops ? self->no_device_ns : NBP_NONE;
    }
    return row && row->name && row->path;
}

/* "encoder.[attention]", for the region "attention" in the module "encoder". */
static const char *region_path(filler *self, int64_t parent, const char *name) {
    const char *above = parent < 0 ? "" : self->profile->layers.items[parent].path;
    self->text.size_bytes = 0;
    nbp_text_format(&self->text, "%s%s[%s]", above, *above ? "." : "", name);
    return nbp_text_string(&self->text);
}

/* The regions "step 0" and "step 1" share a row once "step *" stands for them, and so do the
 * branches under them. */
static bool add_branch(filler *self, uint32_t index) {
    const nbp_layer_table *table = &self->tracer->table;
    const nbp_branch *branch = &table->branches.items[index];
    const nbp_layer *layer = &table->layers.items[branch->layer];
    int64_t parent = branch->parent == NBP_OUTSIDE ? NBP_NONE : self->row_of_branch[branch->parent];
    const char *name =
        branch->region ? nbp_regions_name(&table->regions, branch->region) : layer->name;
    uint64_t key = nbp_label_key(
        nbp_map_pair((uint32_t)parent, branch->region ? NBP_MOST_LAYERS : branch->layer), name);
    int64_t row = (int64_t)nbp_map_get(&self->row_by_key, key) - 1;
    if (row < 0) {
        row = (int64_t)self->profile->layers.count;
        const char *path = branch->region ? region_path(self, parent, name) : layer->path;
        if (!add_row(self, parent, name, path) ||
            !nbp_map_put(&self->row_by_key, key, (uint64_t)row + 1)) {
            return false;
        }
    }
    self->row_of_branch[index] = row;
    row_of(self, index)->calls += branch->calls;
    return true;
}

/* What has a module in it comes first, so that a model is `layers[0]` even after a data loader's
 * region. The row for what ran outside any module comes last. */
static bool add_branches(filler *self) {
    const nbp_branch *branches = self->tracer->table.branches.items;
    uint32_t count = (uint32_t)self->tracer->table.branches.count;
    bool *has_module = calloc(count, sizeof *has_module), ok = has_module;
    for (uint32_t at = count - 1; ok && at > NBP_OUTSIDE; at--) {
        has_module[at] |= !branches[at].region;
        has_module[branches[at].parent] |= has_module[at];
    }
    for (uint32_t at = 1; ok && at < count; at++) {
        ok = !has_module[at] || add_branch(self, at);
    }
    for (uint32_t at = 1; ok && at < count; at++) {
        ok = has_module[at] || add_branch(self, at);
    }
    free(has_module);
    return ok && add_branch(self, NBP_OUTSIDE);
}

/* The strings are the profile's. Returns NBP_NONE when memory runs out. */
static int64_t find_op(filler *self, uint32_t branch, const char *name, const char *stack) {
    int64_t layer = self->row_of_branch[branch];
    uint64_t key = nbp_label_key(nbp_label_key((uint64_t)layer, name) + (uintptr_t)stack, "");
    int64_t at = (int64_t)nbp_map_get(&self->op_by_key, key) - 1;
    nbp_layer_op_row *row = at < 0 ? nbp_profile_add(self->profile, layer_ops) : NULL;
    if (row) {
        *row = (nbp_layer_op_row){layer, name, stack, nbp_profile_keep(self->profile, ""),
                                  .device_ns = self->no_device_ns};
        at = (int64_t)self->profile->layer_ops.count - 1;
        self->profile->incomplete |= !nbp_map_put(&self->op_by_key, key, (uint64_t)at + 1);
    }
    return at;
}

/* Both are the profile's, and either may be empty. */
static const char *join(filler *self, const char *first, const char *between, const char *second) {
    if (!*first || !*second) {
        return *first ? first : second;
    }
    self->text.size_bytes = 0;
    nbp_text_add(&self->text, first);
    nbp_text_add(&self->text, between);
    nbp_text_add(&self->text, second);
    return nbp_profile_keep(self->profile, nbp_text_string(&self->text));
}

/* The stack of an outermost op. Reports tell the two passes apart by it. */
static const char *base_stack(filler *self, const nbp_account *account) {
    return nbp_profile_keep(self->profile, account->is_backward ? backward_stack : "");
}

/* An op with no calls of its own was always its caller's only work, and shares that one's row. */
static int64_t op_for(filler *self, const nbp_account *account) {
    int64_t above = account->name ? self->op_of_account[account->parent] : NBP_NONE;
    if (!account->calls) {
        return above;
    }
    const nbp_layer_op_row *ops = self->profile->layer_ops.items;
    const char *stack = above < 0 ? base_stack(self, account)
                                  : join(self, ops[above].name, " <- ", ops[above].stack);
    return find_op(self, account->branch, nbp_profile_keep(self->profile, account->name), stack);
}

static void add_host_time(filler *self, uint32_t index) {
    const nbp_account *account = &self->tracer->table.accounts.items[index];
    nbp_layer_row *layer = row_of(self, account->branch);
    int64_t host_ns = to_ns(self, account->self_ticks),
            op = self->op_of_account[index] = op_for(self, account);
    if (op >= 0) {
        self->profile->layer_ops.items[op].calls += account->calls;
        self->profile->layer_ops.items[op].host_ns += host_ns;
    }
    *(account->is_backward ? &layer->backward_host_ns : &layer->host_ns) += host_ns;
}

static bool has_line(const char *lines, const char *line) {
    size_t size_bytes = strlen(line);
    for (const char *at = lines; at; at = strchr(at, '\n'), at += at != NULL) {
        if (strncmp(at, line, size_bytes) == 0 && (!at[size_bytes] || at[size_bytes] == '\n')) {
            return true;
        }
    }
    return false;
}

/* Work that no op launched, as from Triton or OpenCL, is listed as an op of its own. */
static void add_device_time(filler *self, const nbp_device_work *work) {
    uint32_t index = nbp_site_layer_account(work->site);
    index = index < self->tracer->table.accounts.count ? index : NBP_OUTSIDE;
    const nbp_account *account = &self->tracer->table.accounts.items[index];
    nbp_layer_row *layer = row_of(self, account->branch);
    *(account->is_backward ? &layer->backward_device_ns : &layer->device_ns) += work->device_ns;
    int64_t at = self->op_of_account[index];
    bool is_own_op = at < 0;
    at = is_own_op ? find_op(self, account->branch, work->name, base_stack(self, account)) : at;
    if (at < 0) {
        return;
    }
    nbp_layer_op_row *op = &self->profile->layer_ops.items[at];
    op->device_ns += work->device_ns;
    if (is_own_op) {
        op->calls += work->count;
        op->host_ns = NBP_NONE;
    }
    if (!has_line(op->kernels, work->name)) {
        op->kernels = join(self, op->kernels, "\n", work->name);
    }
}

static void sum_children(nbp_profile *profile) {
    for (size_t at = profile->layers.count; at-- > 0;) {
        const nbp_layer_row *child = &profile->layers.items[at];
        if (child->parent >= 0) {
            nbp_layer_row *row = &profile->layers.items[child->parent];
            row->host_ns = nbp_plus(row->host_ns, child->host_ns);
            row->device_ns = nbp_plus(row->device_ns, child->device_ns);
            row->backward_host_ns = nbp_plus(row->backward_host_ns, child->backward_host_ns);
            row->backward_device_ns = nbp_plus(row->backward_device_ns, child->backward_device_ns);
        }
    }
}

/* Its calls are those of its outermost ops. With none, it has no row. */
static void finish_outside(filler *self) {
    nbp_profile *profile = self->profile;
    int64_t outside = self->row_of_branch[NBP_OUTSIDE];
    for (size_t at = 0; at < profile->layer_ops.count; at++) {
        const nbp_layer_op_row *op = &profile->layer_ops.items[at];
        if (op->layer == outside && (!*op->stack || !strcmp(op->stack, backward_stack))) {
            profile->layers.items[outside].calls += op->calls;
        }
    }
    profile->layers.count -= !profile->layers.items[outside].calls;
}

static void add_event(filler *self, const nbp_layer_span *span) {
    const nbp_account *account = &self->tracer->table.accounts.items[span->account];
    const nbp_layer_row *layer = row_of(self, account->branch);
    bool shows_path = *layer->path && !nbp_is_region(layer);
    nbp_event_row *event = nbp_profile_add(self->profile, events);
    if (!event) {
        return;
    }
    char track[NBP_TRACK_NAME_BYTES];
    nbp_track_name(track, span->thread_id, self->outcome->cell_thread_id);
    self->text.size_bytes = 0;
    nbp_text_format(&self->text, "%s%s%s%s", shows_path ? layer->path : "", shows_path ? ": " : "",
                    layer->name, account->is_backward ? " backward" : "");
    event->name = nbp_profile_keep(self->profile, nbp_text_string(&self->text));
    event->kind = nbp_profile_keep(self->profile, "layer");
    event->track = nbp_profile_keep(self->profile, track);
    event->start_ns = to_ns(self, span->start_ticks - self->outcome->start_ticks);
    int64_t end_ns = span->end_ticks ? to_ns(self, span->end_ticks - self->outcome->start_ticks)
                                     : self->profile->wall_ns;
    event->duration_ns = nbp_minus(end_ns, event->start_ns);
}

static void add_notes(nbp_profile *profile, const nbp_layer_tracer *tracer) {
    const nbp_layer_table *table = &tracer->table;
    bool has_compiled_layer = false;
    for (size_t at = 0; at < table->layers.count; at++) {
        has_compiled_layer |= table->layers.items[at].is_compiled;
    }
    if (table->layers.count == 1) {
        nbp_profile_note(profile, "No torch module ran. A module is seen when it is called, as in "
                                  "model(x), and not in model.forward(x).");
    }
    if (has_compiled_layer) {
        nbp_profile_note(profile, "A compiled region is one row, because its modules are fused. "
                                  "Profile the model without torch.compile to see them.");
    }
    if (tracer->has_compiled) {
        nbp_profile_note(profile, "The layers' times include torch.compile's own work. Run it "
                                  "again to see the compiled code alone.");
    }
    if (tracer->has_orphans) {
        nbp_profile_note(profile,
                         "Some backward time is listed outside any module: its forward pass ran "
                         "before the recording, or more than %d ops earlier.",
                         NBP_REMEMBERED_NODES);
    }
    if (table->has_folded_forms) {
        nbp_profile_note(profile, "An op ran with too many different arguments to list, so its "
                                  "later calls share a row that ends in (...).");
    }
    if (table->is_full) {
        nbp_profile_note(profile, "There were too many different modules or ops to list. The time "
                                  "of the later ones is in their callers' rows.");
    }
    if (tracer->dropped_spans) {
        nbp_profile_note(profile,
                         "The timeline keeps the first %zu layer calls and dropped %lld; the "
                         "tables count them all. Raise max_events to keep more.",
                         tracer->spans.count, (long long)tracer->dropped_spans);
    }
}

static bool add_tables(filler *self) {
    const nbp_layer_table *table = &self->tracer->table;
    if (!add_branches(self)) {
        return false;
    }
    for (uint32_t at = 0; at < table->accounts.count; at++) {
        add_host_time(self, at);
    }
    for (size_t at = 0; at < self->outcome->devices->work.count; at++) {
        add_device_time(self, &self->outcome->devices->work.items[at]);
    }
    sum_children(self->profile);
    finish_outside(self);
    return true;
}

bool nbp_layer_rows_fill(nbp_profile *profile, const nbp_layer_tracer *tracer,
                         const nbp_layer_outcome *outcome) {
    filler self = {
        profile,
        tracer,
        outcome,
        outcome->devices->measured ? 0 : NBP_NONE,
        .row_of_branch = calloc(tracer->table.branches.count, sizeof *self.row_of_branch),
        .op_of_account = calloc(tracer->table.accounts.count, sizeof *self.op_of_account)};
    profile->views |= NBP_VIEW_LAYERS;
    bool ok = self.row_of_branch && self.op_of_account && add_tables(&self);
    for (size_t at = 0; ok && at < tracer->spans.count; at++) {
        add_event(&self, &tracer->spans.items[at]);
    }
    add_notes(profile, tracer);
    ok &= !self.text.failed && !profile->incomplete;
    free(self.row_of_branch);
    free(self.op_of_account);
    nbp_map_free(&self.row_by_key);
    nbp_map_free(&self.op_by_key);
    nbp_text_free(&self.text);
    return ok;
}
