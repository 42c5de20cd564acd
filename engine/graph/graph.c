#include "engine/graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "engine/graph/planner.h"

enum { MAX_OPS = 8192, MAX_TENSORS = 4 * MAX_OPS, MAX_PROGRAMS = 64 };

typedef enum { SCRATCH, STATE, CONSTANT } role;

typedef struct {
    sc_buffer buffer;
    role role;
    int segment; // of a constant
    int pool;    // of scratch: 0 is shared, and n is kept for the slices of program n - 1
    sc_tensor tensor;
    char name[SC_MAX_NAME];
} record;

// The arrays are mostly never touched, and so cost no memory.
struct sc_graph {
    sc_backend *backend;
    char *arena;
    size_t arena_size;
    bool failed;
    sc_error error;
    int op_count, program_count, record_count, segment;
    int program_start, slice_start;  // the first operation of each that is being recorded
    int64_t slice_work, slice_limit; // multiply-adds
    sc_tensor needed;
    sc_named_program programs[MAX_PROGRAMS + 1];
    sc_segment segments[SC_MAX_NETWORKS];
    sc_op ops[MAX_OPS];
    record *records; // MAX_TENSORS of them, until the second pass ends
    sc_buffer *pool[MAX_TENSORS];
};

sc_graph *sc_graph_open(sc_backend *backend) {
    sc_graph *graph = calloc(1, sizeof *graph);
    if (!graph || !(graph->records = calloc(MAX_TENSORS, sizeof(record)))) {
        free(graph);
        return NULL;
    }
    graph->backend = backend;
    return graph;
}

void sc_graph_finish(sc_graph *graph) {
    free(graph->records);
    graph->records = NULL;
}

void sc_graph_close(sc_graph *graph) {
    if (graph)
        sc_graph_finish(graph);
    free(graph);
}

sc_backend *sc_graph_backend(const sc_graph *graph) {
    return graph->backend;
}

void sc_graph_fail(sc_graph *graph, const sc_error *error) {
    if (!graph->failed)
        graph->error = *error;
    graph->failed = true;
}

bool sc_graph_check(const sc_graph *graph, sc_error *error) {
    if (graph->failed)
        *error = graph->error;
    return !graph->failed;
}

bool sc_graph_loading(const sc_graph *graph) {
    return graph->arena && !graph->failed;
}

static void fail_as_too_large(sc_graph *graph) {
    sc_error error;
    sc_set_error(&error, "the networks exceed the limit of %zu GiB of memory or %d operations",
                 SC_MAX_ARENA >> 30, MAX_OPS);
    sc_graph_fail(graph, &error);
}

static sc_tensor make(sc_graph *graph, role kind, const char *name, sc_type type, int rows,
                      int cols) {
    sc_tensor tensor = {.type = type, .rows = rows, .cols = cols, .stride = cols};
    if (graph->record_count == MAX_TENSORS || (int64_t)rows * cols > INT32_MAX / 2)
        fail_as_too_large(graph);
    if (graph->failed)
        return tensor;
    tensor.buffer = graph->record_count++;
    record *made = &graph->records[tensor.buffer];
    if (graph->arena) {
        if (type != made->tensor.type || rows != made->tensor.rows || cols != made->tensor.cols)
            sc_graph_fail(graph,
                          &(sc_error){"the backend's needs changed after memory was planned"});
        tensor.data = graph->arena + made->buffer.offset;
    } else {
        size_t size = sc_tensor_size(graph->backend, type, rows, cols);
        made->buffer.size = (size + SC_ALIGNMENT - 1) / SC_ALIGNMENT * SC_ALIGNMENT;
        made->buffer.first = MAX_OPS;
        made->role = kind;
        made->segment = graph->segment;
        snprintf(made->name, sizeof made->name, "%s", name);
    }
    return made->tensor = tensor;
}

sc_tensor sc_scratch_tensor(sc_graph *graph, sc_type type, int rows, int cols) {
    return make(graph, SCRATCH, "", type, rows, cols);
}

sc_tensor sc_state_tensor(sc_graph *graph, sc_type type, int rows, int cols) {
    return make(graph, STATE, "", type, rows, cols);
}

sc_tensor sc_keep(sc_graph *graph, sc_tensor tensor) {
    graph->records[tensor.buffer].role = STATE;
    return tensor;
}

sc_tensor sc_count_tensor(sc_graph *graph) {
    sc_tensor count = sc_state_tensor(graph, SC_INDEX, 1, 1);
    if (sc_graph_loading(graph))
        sc_write_tensor(graph, count, &(int32_t){1});
    return count;
}

sc_tensor sc_constant(sc_graph *graph, const char *name, sc_type type, int rows, int cols,
                      float **values) {
    *values = NULL;
    for (const record *known = graph->records; known < graph->records + graph->record_count;
         known++)
        if (known->role == CONSTANT && strcmp(known->name, name) == 0)
            return known->tensor;
    sc_tensor constant = make(graph, CONSTANT, name, type, rows, cols);
    if (sc_graph_loading(graph) && !sc_current_segment(graph)->is_loaded &&
        !(*values = calloc((size_t)rows * cols, sizeof **values)))
        sc_graph_fail(graph, &(sc_error){"there is not enough memory to load the weights"});
    return constant;
}

void sc_store(sc_graph *graph, sc_tensor constant, float *values) {
    if (values && sc_graph_loading(graph))
        sc_write_tensor(graph, constant, values);
    free(values);
}

void sc_end_segment(sc_graph *graph) {
    graph->segment++;
}

sc_segment *sc_current_segment(sc_graph *graph) {
    return &graph->segments[graph->segment];
}

sc_tensor sc_columns(const sc_graph *graph, sc_tensor tensor, int first, int count) {
    if (sc_graph_loading(graph))
        tensor.data = (char *)tensor.data + first * sc_element_size(graph->backend, tensor.type);
    tensor.cols = count;
    return tensor;
}

sc_tensor sc_rows(const sc_graph *graph, sc_tensor tensor, int first, int count) {
    size_t skipped = (size_t)first * tensor.stride * sc_element_size(graph->backend, tensor.type);
    if (sc_graph_loading(graph))
        tensor.data = (char *)tensor.data + skipped;
    return sc_first_rows(tensor, count);
}

sc_tensor sc_first_rows(sc_tensor tensor, int count) {
    tensor.rows = count;
    return tensor;
}

sc_tensor sc_repeat(sc_tensor row, int count) {
    row.stride = 0;
    return sc_first_rows(row, count);
}

void sc_limit_slices(sc_graph *graph, int64_t multiply_adds) {
    graph->slice_limit = multiply_adds;
}

static bool closes_shortcut(const sc_op *op) {
    return sc_op_depth(op) && op->other.rows;
}

static void add_to_slice(sc_graph *graph, sc_op *op) {
    if (graph->op_count == graph->program_start ||
        (graph->slice_work >= graph->slice_limit &&
         closes_shortcut(&graph->ops[graph->op_count - 1]))) {
        op->starts_slice = true;
        graph->slice_start = graph->op_count;
        graph->slice_work = 0;
    }
    graph->slice_work += (int64_t)op->out.rows * op->out.cols * sc_op_depth(op);
}

void sc_need_rows(sc_graph *graph, sc_tensor needed) {
    graph->needed = needed;
}

sc_tensor sc_emit(sc_graph *graph, sc_op op) {
    op.needed = graph->needed;
    size_t workspace = graph->failed ? 0 : graph->backend->workspace_size(graph->backend, &op);
    if (graph->op_count == MAX_OPS || workspace > INT32_MAX)
        fail_as_too_large(graph);
    else if (workspace)
        op.workspace = sc_scratch_tensor(graph, SC_BYTE, 1, (int)workspace);
    if (graph->failed)
        return op.out;
    if (graph->slice_limit)
        add_to_slice(graph, &op);
    const record *out = &graph->records[op.out.buffer]; // the first pass has found its last use
    op.transient = graph->arena && out->role == SCRATCH && out->buffer.first == graph->op_count &&
                   out->buffer.last == graph->op_count + 1;
    const sc_tensor operands[] = {op.out,    op.in,   op.other, op.key,    op.value,
                                  op.weight, op.bias, op.count, op.needed, op.workspace};
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++) {
        sc_buffer *buffer = &graph->records[operands[i].buffer].buffer;
        if (operands[i].rows == 0)
            continue;
        buffer->first = buffer->first < graph->op_count ? buffer->first : graph->op_count;
        buffer->last = graph->op_count;
        if (buffer->first < graph->slice_start)
            graph->records[operands[i].buffer].pool = graph->program_count + 1;
    }
    graph->ops[graph->op_count++] = op;
    return op.out;
}

sc_program sc_end_program(sc_graph *graph, const char *name) {
    sc_program program = {graph->ops + graph->program_start,
                          graph->op_count - graph->program_start};
    graph->program_start = graph->slice_start = graph->op_count;
    graph->needed = (sc_tensor){0};
    if (graph->program_count == MAX_PROGRAMS)
        fail_as_too_large(graph);
    else
        graph->programs[graph->program_count++] = (sc_named_program){program, name};
    return program;
}

const sc_named_program *sc_graph_programs(const sc_graph *graph) {
    return graph->programs;
}

// They come first in the arena. Returns their size.
static size_t lay_out_segments(sc_graph *graph) {
    size_t used = 0;
    for (int number = 0; number < SC_MAX_NETWORKS; number++) {
        sc_segment *segment = &graph->segments[number];
        *segment = (sc_segment){0};
        for (record *next = graph->records; next < graph->records + graph->record_count; next++) {
            if (next->role != CONSTANT || next->segment != number)
                continue;
            next->buffer.offset = used + segment->size;
            segment->size += next->buffer.size;
            sc_tensor held = next->tensor;
            segment->contents =
                ((segment->contents * 31 + held.type) * 31 + held.rows) * 31 + held.cols;
        }
        used += segment->size =
            (segment->size + SC_SEGMENT_UNIT - 1) / SC_SEGMENT_UNIT * SC_SEGMENT_UNIT;
    }
    return used;
}

// Returns the offset at which the pool ends.
static size_t lay_out_pool(sc_graph *graph, int pool, size_t start) {
    int count = 0;
    for (record *next = graph->records; next < graph->records + graph->record_count; next++)
        if (next->role == SCRATCH && next->pool == pool)
            graph->pool[count++] = &next->buffer;
    size_t size = sc_plan_buffers(graph->pool, count);
    for (int i = 0; i < count; i++)
        graph->pool[i]->offset += start;
    return start + size;
}

bool sc_graph_plan(sc_graph *graph, sc_plan *plan, sc_error *error) {
    const sc_backend *backend = graph->backend;
    size_t bytes[] = {[CONSTANT] = lay_out_segments(graph)};
    for (record *next = graph->records; next < graph->records + graph->record_count; next++)
        if (next->role != CONSTANT) {
            next->buffer.offset = bytes[STATE] + bytes[CONSTANT];
            bytes[next->role] += next->buffer.size;
        }
    graph->arena_size = bytes[STATE] + bytes[CONSTANT];
    for (int pool = 0; pool <= graph->program_count; pool++)
        graph->arena_size = lay_out_pool(graph, pool, graph->arena_size);
    *plan = (sc_plan){
        .backend = backend->name,
        .threads = backend->threads,
        .weight_bytes = bytes[CONSTANT],
        .state_bytes = bytes[STATE],
        .scratch_bytes = graph->arena_size - bytes[STATE] - bytes[CONSTANT],
        .unshared_bytes = bytes[SCRATCH],
        .total_bytes = graph->arena_size,
        .device_bytes = backend->staging_bytes ? graph->arena_size : 0,
        .host_bytes = backend->staging_bytes ? backend->staging_bytes : graph->arena_size,
    };
    snprintf(plan->device, sizeof plan->device, "%s", backend->device);
    snprintf(plan->fallback, sizeof plan->fallback, "%s", backend->fallback.text);
    if (graph->arena_size > SC_MAX_ARENA)
        fail_as_too_large(graph);
    return sc_graph_check(graph, error);
}

bool sc_graph_allocate(sc_graph *graph, sc_error *error) {
    sc_backend *backend = graph->backend;
    if (!(graph->arena = backend->allocate(backend, graph->arena_size))) {
        const char *failure = sc_wait(backend);
        return SC_FAIL(error, "the engine needs %zu MiB of memory, which is not free%s%s",
                       graph->arena_size >> 20, failure ? ": " : "", failure ? failure : "");
    }
    graph->op_count = graph->program_count = graph->record_count = graph->segment = 0;
    graph->program_start = graph->slice_start = 0;
    size_t used = 0;
    for (sc_segment *segment = graph->segments; segment < graph->segments + SC_MAX_NETWORKS;
         used += segment++->size)
        segment->data = graph->arena + used;
    if (backend->claim) // not the segments, which are about to be written or mapped
        backend->claim(graph->arena + used, graph->arena_size - used);
    return true;
}

sc_program sc_run_slice(sc_graph *graph, sc_program program) {
    int count = program.count > 0;
    while (count < program.count && !program.ops[count].starts_slice)
        count++;
    graph->backend->run(graph->backend, (sc_program){program.ops, count});
    return (sc_program){program.ops + count, program.count - count};
}

void sc_run_program(sc_graph *graph, sc_program program) {
    while (program.count)
        program = sc_run_slice(graph, program);
}

void sc_write_tensor(sc_graph *graph, sc_tensor to, const void *host) {
    graph->backend->write(graph->backend, to, host, to.cols);
}

bool sc_read_tensor(sc_graph *graph, void *host, sc_tensor from, sc_error *error) {
    const char *failure = graph->backend->read(graph->backend, host, from);
    return !failure || SC_FAIL(error, "the %s backend failed: %s", graph->backend->name, failure);
}
