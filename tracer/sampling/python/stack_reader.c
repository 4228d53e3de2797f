#include "tracer/sampling/python/stack_reader.h"

void nbp_stack_reader_init(nbp_stack_reader *reader, nbp_chains *chains, const nbp_origins *origins,
                           nbp_arena *arena) {
    reader->chains = chains;
    reader->frames.arena = reader->instructions.arena = reader->instruction_index.arena = arena;
    nbp_code_table_init(&reader->codes, origins, arena);
}

/* What stands below the outermost machinery is how a thread or the shell was started. On the cell's
 * thread that holds for own code too, such as the script of the `ipython` command. */
static size_t count_without_launcher(const nbp_stack_reader *reader) {
    for (size_t left = reader->frames.count; left--;) {
        nbp_origin origin = reader->frames.items[left].code->origin;
        if (origin == NBP_ORIGIN_OWN && !reader->is_cell_thread) {
            break;
        }
        if (origin == NBP_ORIGIN_MACHINERY) {
            return left + 1;
        }
    }
    return reader->frames.count;
}

bool nbp_stack_reader_read(nbp_stack_reader *reader, nbp_stack *stack, nbp_peek *peek,
                           bool is_cell_thread) {
    reader->frames.count = reader->own_count = 0;
    reader->is_cell_thread = is_cell_thread;
    nbp_read_frame read = {0};
    bool is_whole = true, is_top_level = false;
    for (nbp_frame frame; !is_top_level && stack->next(stack, &frame);) {
        if (frame.code != read.address) {
            const nbp_plan *plan = nbp_sources_plan(reader->chains->sources, frame.code);
            read.code = nbp_code_table_find(&reader->codes, peek, frame.code, plan);
        }
        read = (nbp_read_frame){frame.code, read.code, frame.unit};
        nbp_read_frame *slot = read.code ? nbp_array_push(&reader->frames) : NULL;
        if (!(is_whole = slot)) {
            break;
        }
        *slot = read;
        is_top_level = read.code->is_top_level;
        if (!reader->own_count && (is_top_level || frame.code == reader->outermost)) {
            reader->own_count = reader->frames.count;
        }
    }
    if (!is_whole || stack->is_torn) {
        reader->frames.count = reader->own_count = 0;
    }
    reader->is_anchored = reader->own_count;
    reader->own_count = reader->is_anchored ? reader->own_count : count_without_launcher(reader);
    return is_whole && !stack->is_torn;
}

static uint32_t traced_row(const nbp_read_frame *frame) {
    const nbp_unit *unit = nbp_plan_unit(frame->code->plan, frame->unit);
    return unit ? unit->row : NBP_NOWHERE;
}

static uint32_t row_in_cell(const nbp_stack_reader *reader, const nbp_code_info *code,
                            int32_t line) {
    int64_t row = nbp_running_cell_row(reader->codes.cell, code->part, line);
    return row < 0 ? NBP_NOWHERE : (uint32_t)row;
}

static nbp_own_instruction own_instruction(nbp_stack_reader *reader, const nbp_read_frame *frame) {
    const nbp_code_info *code = frame->code;
    uint64_t key = nbp_map_pair(code->id, (uint32_t)frame->unit);
    uint64_t position = nbp_map_get(&reader->instruction_index, key);
    if (position) {
        return reader->instructions.items[position - 1];
    }
    nbp_own_instruction found = {.location =
                                     nbp_location_of(code->line_table, code->line_table_bytes,
                                                     code->first_line, frame->unit)};
    found.row = code->plan                                ? traced_row(frame)
                : nbp_code_is_starting(code, frame->unit) ? NBP_NOWHERE
                : code->part
                    ? row_in_cell(reader, code, found.location.line)
                    : nbp_chains_inner_line(reader->chains, code->file, found.location.line);
    nbp_own_instruction *kept =
        reader->instructions.count < NBP_MOST_CHAINS ? nbp_array_push(&reader->instructions) : NULL;
    if (kept) {
        *kept = found;
        nbp_map_put(&reader->instruction_index, key, reader->instructions.count);
    }
    return found;
}

uint32_t nbp_stack_reader_chain(nbp_stack_reader *reader) {
    nbp_chains_begin_walk(reader->chains);
    uint32_t chain = 0;
    for (size_t at = 0; at < reader->frames.count; at++) {
        const nbp_read_frame *frame = &reader->frames.items[at];
        if (frame->code->plan) {
            chain = nbp_chains_add(reader->chains, chain, traced_row(frame));
        } else if (at < reader->own_count && nbp_code_is_own(frame->code)) {
            chain = nbp_chains_add(reader->chains, chain, own_instruction(reader, frame).row);
        }
    }
    return chain;
}

/* Where the body of a lambda or a generator expression begins, which tells it from another on its
 * line. */
static int32_t column_of(const nbp_code_info *code) {
    enum {
        MOST_PROLOGUE_UNITS = 16
    };
    bool is_anonymous = *code->name && code->name[strlen(code->name) - 1] == '>' &&
                        strcmp(code->name, "<module>") != 0;
    for (size_t unit = 0; is_anonymous && unit < MOST_PROLOGUE_UNITS; unit++) {
        int32_t column =
            nbp_location_of(code->line_table, code->line_table_bytes, code->first_line, unit)
                .column;
        if (column > 0) {
            return column;
        }
    }
    return 0;
}

static uint32_t function_of(nbp_callees *callees, const nbp_read_frame *frame) {
    nbp_code_info *code = frame->code;
    if (!code->function) {
        code->function = nbp_callees_describe(callees, frame->address,
                                              (nbp_function){.name = code->name,
                                                             .file = code->file,
                                                             .line = code->first_line,
                                                             .column = column_of(code)});
    }
    return code->function;
}

uint32_t nbp_stack_reader_path(nbp_stack_reader *reader, nbp_callees *callees) {
    uint32_t path = 0, line_row = NBP_NOWHERE;
    bool is_listed = true, caller_is_coroutine = false;
    for (size_t left = reader->own_count; left--;) {
        const nbp_read_frame *frame = &reader->frames.items[left];
        bool is_task = reader->is_cell_thread && frame->code->is_coroutine && !caller_is_coroutine;
        is_listed = nbp_origin_is_listed(nbp_code_is_own(frame->code) ? NBP_ORIGIN_OWN
                                                                      : frame->code->origin,
                                         is_listed, is_task);
        if (is_listed) {
            path = nbp_call_tree_descend(&callees->tracer.tree, path, function_of(callees, frame),
                                         line_row);
        }
        line_row = callees->tells_lines_apart ? traced_row(frame) : NBP_NOWHERE;
        caller_is_coroutine = frame->code->is_coroutine;
    }
    return path;
}

static uint32_t add_own_frame(nbp_stack_reader *reader, nbp_frame_tree *tree, uint32_t parent,
                              size_t at) {
    const nbp_read_frame *frame = &reader->frames.items[at];
    nbp_own_instruction instruction = own_instruction(reader, frame);
    if (instruction.row == NBP_NOWHERE) {
        return parent;
    }
    const nbp_code_info *callee = at ? frame[-1].code : NULL;
    for (size_t below = at; below > 1 && callee->role == NBP_ROLE_PASSES_ITEMS; below--) {
        callee = reader->frames.items[below - 2].code;
    }
    bool is_library = callee && !nbp_code_is_own(callee) && callee->origin != NBP_ORIGIN_MACHINERY;
    bool is_top_level = frame->code->is_top_level;
    return nbp_frame_tree_add(tree,
                              (nbp_own_frame){.function = is_top_level ? NULL : frame->code->name,
                                              .callee = is_library ? callee->name : NULL,
                                              .callee_file = is_library ? callee->file : NULL,
                                              .column = instruction.location.column,
                                              .end_column = instruction.location.end_column,
                                              .row = instruction.row,
                                              .parent = parent});
}

static bool is_in_selector(const nbp_stack_reader *reader) {
    const nbp_read_frame *frames = reader->frames.items;
    return (reader->own_count > 0 && frames[0].code->role == NBP_ROLE_IDLES_LOOP) ||
           (reader->own_count > 1 && frames[0].code->role == NBP_ROLE_SELECTS &&
            frames[1].code->role == NBP_ROLE_TURNS_LOOP);
}

nbp_whereabouts nbp_stack_reader_whereabouts(nbp_stack_reader *reader, nbp_frame_tree *tree) {
    nbp_whereabouts where = {.chain = nbp_stack_reader_chain(reader),
                             .is_anchored = reader->is_anchored,
                             .is_in_selector = is_in_selector(reader)};
    /* A compiler may run the function that it compiles, as JAX does. The line to blame is its
     * caller. */
    for (size_t left = reader->own_count; left-- && !where.is_compiling;) {
        const nbp_code_info *code = reader->frames.items[left].code;
        if (nbp_code_is_own(code)) {
            where.frame = add_own_frame(reader, tree, where.frame, left);
            where.is_in_coroutine |= code->is_coroutine;
            where.is_in_pool = where.is_starting_worker = where.is_transferring = false;
            where.is_displaying = false;
        }
        if (code->role == NBP_ROLE_RUNS_TASK) {
            where.runs_task = true;
            where.is_in_pool = false;
        }
        where.is_in_pool |= nbp_role_is_of_pool(code->role);
        where.is_starting_worker |= code->role == NBP_ROLE_STARTS_WORKER;
        where.is_transferring |= code->role == NBP_ROLE_TRANSFERS;
        where.is_machinery |= code->origin == NBP_ORIGIN_MACHINERY;
        where.is_displaying |= where.frame && code->role == NBP_ROLE_DISPLAYS;
        where.is_importing |= code->role == NBP_ROLE_IMPORTS;
        where.is_compiling = code->role == NBP_ROLE_COMPILES;
    }
    where.is_machinery &= !where.frame;
    return where;
}
