#include "tracer/profile/schema.h"

#include <string.h>

#define FIELD(label, row, member, ...)                                                             \
    { .name = (label), .offset = offsetof(row, member), __VA_ARGS__ }
#define NUMBER(row, member, how) FIELD(#member, row, member, .role = NBP_FIELD_##how)
#define SUM(row, member) NUMBER(row, member, SUM)
#define NAME(row, member) FIELD(#member, row, member, .is_string = true)
#define MAYBE_NAME(row, member) FIELD(#member, row, member, .is_string = true, .is_optional = true)
#define MAYBE_KEY(row, member) FIELD(#member, row, member, .is_optional = true)
#define LIST(row, member) FIELD(#member, row, member, .is_string = true, .role = NBP_FIELD_LIST)
#define LINK(row, member, table) FIELD(#member, row, member, .link = #table)
#define MAYBE_LINK(row, member, table)                                                             \
    FIELD(#member, row, member, .link = #table, .is_optional = true)
#define FIGURE(row, name, how) FIELD(#name, row, figures.name, .role = NBP_FIELD_##how),
#define OF_LINE(id, name, unit, rule, scope, lines, ...)                                           \
    NBP_IF_##lines(FIGURE(nbp_line_row, name, rule))
#define OF_FUNCTION(id, name, unit, rule, scope, lines, functions, ...)                            \
    NBP_IF_##functions(FIGURE(nbp_function_row, name, rule))
#define OF_PATH(id, name, unit, rule, scope, lines, functions, paths, ...)                         \
    NBP_IF_##paths(NUMBER(nbp_call_path_row, name, rule), )
#define RANK(row, member) FIELD("rank_" #member, row, ranks.member, .role = NBP_FIELD_SPREAD)
#define RANKS(row) RANK(row, min_ns), RANK(row, mean_ns), RANK(row, max_ns)
#define TABLE(name, row)                                                                           \
    { #name, offsetof(nbp_profile, name), sizeof(row), name, false }
#define MAYBE_TABLE(name, row, fields)                                                             \
    { #name, offsetof(nbp_profile, name), sizeof(row), fields, true }

const nbp_field nbp_profile_fields[] = {
    NUMBER(nbp_profile, views, KEY),
    NUMBER(nbp_profile, start_unix_ns, INSTANT),
    SUM(nbp_profile, wall_ns),
    SUM(nbp_profile, overhead_ns),
    MAYBE_KEY(nbp_profile, rank),
    SUM(nbp_profile, samples),
    SUM(nbp_profile, device_tail_ns),
    SUM(nbp_profile, output_ns),
    NUMBER(nbp_profile, peak_bytes, MAXIMUM),
    SUM(nbp_profile, retained_bytes),
    SUM(nbp_profile, freed_bytes),
    NUMBER(nbp_profile, resident_start_bytes, MAXIMUM),
    NUMBER(nbp_profile, resident_peak_bytes, MAXIMUM),
    NUMBER(nbp_profile, resident_end_bytes, MAXIMUM),
    {0},
};

static const nbp_field lines[] = {
    NAME(nbp_line_row, file),
    NUMBER(nbp_line_row, line, KEY),
    NAME(nbp_line_row, source),
    SUM(nbp_line_row, hits),
    NBP_FIGURES(OF_LINE) RANKS(nbp_line_row),
    NUMBER(nbp_line_row, cell, MAXIMUM),
    {0},
};

static const nbp_field frames[] = {
    MAYBE_LINK(nbp_frame_row, parent, frames),
    NAME(nbp_frame_row, file),
    NUMBER(nbp_frame_row, line, KEY),
    NAME(nbp_frame_row, source),
    NAME(nbp_frame_row, function),
    NUMBER(nbp_frame_row, cell, MAXIMUM),
    MAYBE_KEY(nbp_frame_row, column),
    MAYBE_KEY(nbp_frame_row, end_column),
    MAYBE_NAME(nbp_frame_row, callee),
    MAYBE_NAME(nbp_frame_row, callee_file),
    MAYBE_NAME(nbp_frame_row, loop),
    MAYBE_KEY(nbp_frame_row, in_worker),
    {0},
};

static const nbp_field moments[] = {
    MAYBE_LINK(nbp_moment_row, frame, frames),
    NAME(nbp_moment_row, cause),
    SUM(nbp_moment_row, ns),
    SUM(nbp_moment_row, samples),
    MAYBE_NAME(nbp_moment_row, activity),
    MAYBE_NAME(nbp_moment_row, task),
    NUMBER(nbp_moment_row, workers, MAXIMUM),
    SUM(nbp_moment_row, worker_ns),
    {0},
};

static const nbp_field workers[] = {
    NUMBER(nbp_worker_row, pid, KEY), NAME(nbp_worker_row, command),
    MAYBE_NAME(nbp_worker_row, host), MAYBE_KEY(nbp_worker_row, rank),
    SUM(nbp_worker_row, cpu_ns),      NUMBER(nbp_worker_row, peak_resident_bytes, MAXIMUM),
    SUM(nbp_worker_row, busy_ns),     {0},
};

static const nbp_field memory_lines[] = {
    NAME(nbp_memory_line_row, file),
    NUMBER(nbp_memory_line_row, line, KEY),
    NAME(nbp_memory_line_row, source),
    NUMBER(nbp_memory_line_row, cell, MAXIMUM),
    SUM(nbp_memory_line_row, at_peak_bytes),
    SUM(nbp_memory_line_row, retained_bytes),
    SUM(nbp_memory_line_row, allocated_bytes),
    SUM(nbp_memory_line_row, allocated_at_high_bytes),
    NUMBER(nbp_memory_line_row, rises, MAXIMUM),
    NUMBER(nbp_memory_line_row, turns, MAXIMUM),
    {0},
};

static const nbp_field memory_periods[] = {
    NUMBER(nbp_memory_period_row, start_ns, KEY),
    NUMBER(nbp_memory_period_row, high_bytes, MAXIMUM),
    NUMBER(nbp_memory_period_row, resident_bytes, MAXIMUM),
    MAYBE_LINK(nbp_memory_period_row, line, memory_lines),
    {0},
};

static const nbp_field memory_holders[] = {
    LINK(nbp_memory_holder_row, period, memory_periods),
    LINK(nbp_memory_holder_row, line, memory_lines),
    NUMBER(nbp_memory_holder_row, held_bytes, MAXIMUM),
    {0},
};

static const nbp_field functions[] = {
    NAME(nbp_function_row, name),
    MAYBE_NAME(nbp_function_row, file),
    MAYBE_KEY(nbp_function_row, line),
    SUM(nbp_function_row, calls),
    NUMBER(nbp_function_row, is_own, MAXIMUM),
    NBP_FIGURES(OF_FUNCTION) RANKS(nbp_function_row),
    NUMBER(nbp_function_row, cell, MAXIMUM),
    {0},
};

static const nbp_field call_paths[] = {
    MAYBE_LINK(nbp_call_path_row, parent, call_paths),
    LINK(nbp_call_path_row, function, functions),
    MAYBE_LINK(nbp_call_path_row, line_row, lines),
    MAYBE_KEY(nbp_call_path_row, pid),
    MAYBE_KEY(nbp_call_path_row, rank),
    SUM(nbp_call_path_row, calls),
    NBP_FIGURES(OF_PATH){0},
};

static const nbp_field device_ops[] = {
    NAME(nbp_device_op_row, name),      NAME(nbp_device_op_row, kind),
    NAME(nbp_device_op_row, device),    MAYBE_NAME(nbp_device_op_row, file),
    MAYBE_KEY(nbp_device_op_row, line), SUM(nbp_device_op_row, count),
    SUM(nbp_device_op_row, device_ns),  {0},
};

static const nbp_field devices[] = {
    NAME(nbp_device_row, name),
    NAME(nbp_device_row, back_end),
    SUM(nbp_device_row, busy_ns),
    {0},
};

static const nbp_field dispatches[] = {
    NAME(nbp_dispatch_row, name),
    SUM(nbp_dispatch_row, accelerated_calls),
    SUM(nbp_dispatch_row, accelerated_ns),
    SUM(nbp_dispatch_row, fallback_calls),
    SUM(nbp_dispatch_row, fallback_ns),
    LIST(nbp_dispatch_row, reasons),
    {0},
};

static const nbp_field line_dispatches[] = {
    LINK(nbp_line_dispatch_row, line_row, lines),
    SUM(nbp_line_dispatch_row, accelerated_ns),
    SUM(nbp_line_dispatch_row, fallback_ns),
    {0},
};

static const nbp_field native_lines[] = {
    NAME(nbp_native_line_row, file),
    NUMBER(nbp_native_line_row, line, KEY),
    MAYBE_NAME(nbp_native_line_row, name),
    MAYBE_NAME(nbp_native_line_row, library),
    SUM(nbp_native_line_row, cpu_ns),
    SUM(nbp_native_line_row, threads_ns),
    {0},
};

static const nbp_field steps[] = {
    NUMBER(nbp_step_row, step, KEY),
    NUMBER(nbp_step_row, start_ns, INSTANT),
    NUMBER(nbp_step_row, wall_ns, MAXIMUM),
    {0},
};

static const nbp_field layers[] = {
    MAYBE_LINK(nbp_layer_row, parent, layers),
    NAME(nbp_layer_row, name),
    NAME(nbp_layer_row, path),
    SUM(nbp_layer_row, calls),
    SUM(nbp_layer_row, host_ns),
    SUM(nbp_layer_row, device_ns),
    SUM(nbp_layer_row, backward_host_ns),
    SUM(nbp_layer_row, backward_device_ns),
    RANKS(nbp_layer_row),
    {0},
};

static const nbp_field layer_ops[] = {
    LINK(nbp_layer_op_row, layer, layers), NAME(nbp_layer_op_row, name),
    NAME(nbp_layer_op_row, stack),         LIST(nbp_layer_op_row, kernels),
    SUM(nbp_layer_op_row, calls),          SUM(nbp_layer_op_row, host_ns),
    SUM(nbp_layer_op_row, device_ns),      {0},
};

static const nbp_field events[] = {
    NAME(nbp_event_row, name),
    NAME(nbp_event_row, kind),
    NAME(nbp_event_row, track),
    MAYBE_KEY(nbp_event_row, pid),
    NUMBER(nbp_event_row, start_ns, INSTANT),
    SUM(nbp_event_row, duration_ns),
    MAYBE_NAME(nbp_event_row, launch_track),
    NUMBER(nbp_event_row, launch_ns, INSTANT),
    {0},
};

const nbp_table nbp_profile_tables[] = {
    TABLE(lines, nbp_line_row),
    MAYBE_TABLE(inner_lines, nbp_line_row, lines),
    MAYBE_TABLE(frames, nbp_frame_row, frames),
    MAYBE_TABLE(moments, nbp_moment_row, moments),
    MAYBE_TABLE(workers, nbp_worker_row, workers),
    MAYBE_TABLE(memory_lines, nbp_memory_line_row, memory_lines),
    MAYBE_TABLE(memory_periods, nbp_memory_period_row, memory_periods),
    MAYBE_TABLE(memory_holders, nbp_memory_holder_row, memory_holders),
    TABLE(functions, nbp_function_row),
    TABLE(call_paths, nbp_call_path_row),
    TABLE(device_ops, nbp_device_op_row),
    TABLE(devices, nbp_device_row),
    TABLE(dispatches, nbp_dispatch_row),
    TABLE(line_dispatches, nbp_line_dispatch_row),
    MAYBE_TABLE(native_lines, nbp_native_line_row, native_lines),
    TABLE(steps, nbp_step_row),
    TABLE(layers, nbp_layer_row),
    TABLE(layer_ops, nbp_layer_op_row),
    TABLE(events, nbp_event_row),
    {0},
};

const nbp_table *nbp_table_named(const char *name) {
    const nbp_table *table = nbp_profile_tables;
    while (table->name && strcmp(table->name, name) != 0) {
        table++;
    }
    return table->name ? table : NULL;
}

const nbp_field *nbp_field_named(const nbp_field *fields, const char *name) {
    while (fields->name && strcmp(fields->name, name) != 0) {
        fields++;
    }
    return fields->name ? fields : NULL;
}
