#include "tracer/native/python/python_stacks.h"

#include "tracer/cpython/frames.h"

/* Returns where the interpreter's innermost loop has its C frame, or 0. */
static uintptr_t copy_frames(nbp_capture *capture, nbp_peeked_stack *peeked) {
    size_t count = 0;
    while (count < NBP_MOST_CAPTURED_FRAMES &&
           peeked->stack.next(&peeked->stack, &capture->frames[count])) {
        count++;
    }
    capture->frame_count = count;
    capture->is_torn = peeked->stack.is_torn || count == NBP_MOST_CAPTURED_FRAMES;
    return (uintptr_t)peeked->c_frame;
}

/* nbp_thread_if_registered is pthread_getspecific, which glibc documents as safe in a handler. */
void nbp_python_stacks_copy(const void *context, const nbp_timed_thread *thread,
                            nbp_capture *capture) {
    const nbp_cell_thread *cell = context;
    const void *state = thread->python_state;
    nbp_peeked_stack peeked;
    nbp_frames_peek(&peeked, &capture->peek, state);
    bool has_state = state && peeked.native_id == thread->id;
    capture->stack.boundary = has_state ? copy_frames(capture, &peeked) : 0;
    capture->is_library_thread = !has_state || (!capture->frame_count && !capture->is_torn);
    capture->is_cells_stack = capture->is_library_thread || state == cell->state;
    capture->call_path = 0;
    if (capture->is_library_thread) {
        capture->stack.boundary = 0;
        nbp_frames_peek(&peeked, &capture->peek, cell->state);
        copy_frames(capture, &peeked);
        if (cell->record) {
            nbp_peek_read_alone(&capture->peek, (const void *)&cell->record->call_path,
                                &capture->call_path, sizeof capture->call_path);
        }
    } else if (cell->record) {
        const nbp_thread *own = nbp_thread_if_registered();
        capture->call_path = own ? nbp_thread_call_path(own) : 0;
    }
}

/* Python lists the newest thread state first, so their ids fall. The walk ends where they do not,
 * which keeps a stale pointer from leading it in a circle. A state that was made for a new thread
 * may still have its maker's thread id, so of two with one thread id, the older counts. */
void nbp_python_stacks_match_threads(const nbp_thread_timers *timers,
                                     PyInterpreterState *interpreter, nbp_peek *peek) {
    NBP_ARRAY(nbp_map_slot) found = {0};
    nbp_peek_reset(peek);
    uint64_t below_id = UINT64_MAX;
    for (const void *state = nbp_frames_first_state(interpreter); state;) {
        nbp_peeked_stack peeked;
        nbp_frames_peek(&peeked, peek, state);
        nbp_map_slot *added = peeked.id && peeked.id < below_id ? nbp_array_push(&found) : NULL;
        if (!added) {
            break;
        }
        *added = (nbp_map_slot){(uint64_t)peeked.native_id, (uintptr_t)state};
        below_id = peeked.id;
        state = peeked.next_state;
    }
    nbp_map seen = {0};
    for (size_t left = found.count; left--;) {
        nbp_map_slot each = found.items[left];
        nbp_timed_thread *thread = nbp_thread_timers_find(timers, (long)each.key);
        if (thread && !nbp_map_get(&seen, each.key) && nbp_map_put(&seen, each.key, 1)) {
            thread->python_state = (const void *)each.value;
        }
    }
    nbp_map_free(&seen);
    nbp_array_free(&found);
}

typedef struct {
    nbp_stack stack;
    const nbp_frame *end;
} copied_stack;

static bool next_copied(nbp_stack *stack, nbp_frame *frame) {
    const nbp_frame *position = stack->position;
    if (position == ((copied_stack *)stack)->end) {
        return false;
    }
    *frame = *position;
    stack->position = position + 1;
    return true;
}

static uint32_t calling_row(const nbp_stack_reader *reader) {
    const nbp_read_frame *top = reader->frames.count ? reader->frames.items : NULL;
    const nbp_unit *unit = top ? nbp_plan_unit(top->code->plan, top->unit) : NULL;
    return unit ? unit->row : NBP_NOWHERE;
}

static void set_line(nbp_native_origin *origin, const nbp_chains *chains, uint32_t chain) {
    uint32_t row = chains->all.items[chain].first_row;
    origin->traced_row = chains->all.items[chain].inner_row;
    if (row != NBP_NOWHERE) {
        nbp_source_row line = nbp_chains_line(chains, row);
        origin->file = line.file;
        origin->line = line.line;
    }
}

bool nbp_python_stacks_read(nbp_recording *recording, nbp_capture *capture,
                            nbp_native_origin *origin) {
    nbp_sampling *sampling = &recording->sampling;
    nbp_stack_reader *reader = &sampling->reader;
    copied_stack copied = {{next_copied, capture->frames, capture->is_torn},
                           capture->frames + capture->frame_count};
    nbp_peek_reset(&capture->peek);
    nbp_threads_lock();
    bool is_whole =
        nbp_stack_reader_read(reader, &copied.stack, &capture->peek, capture->is_cells_stack);
    /* For a stack that is too deep, or was changing, the cell's latest sighting stands in. */
    nbp_whereabouts where = !is_whole && capture->is_cells_stack
                                ? sampling->cell
                                : nbp_stack_reader_whereabouts(reader, &sampling->causes.frames);
    if (!recording->settings.sample || !sampling->callees) {
        where.path = sampling->callees ? capture->call_path : 0;
    } else if (is_whole) {
        where.path = nbp_stack_reader_path(reader, sampling->callees);
    }
    *origin = (nbp_native_origin){.call_path = where.path,
                                  .calling_row = calling_row(reader),
                                  .is_library_thread = capture->is_library_thread};
    set_line(origin, &recording->chains, where.chain);
    nbp_threads_unlock();
    return where.path || where.chain || capture->is_library_thread;
}
