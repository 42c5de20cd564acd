#include "engine/graph/layers.h"

static sc_tensor like(sc_graph *graph, sc_tensor tensor) {
    return sc_scratch_tensor(graph, SC_REAL, tensor.rows, tensor.cols);
}

sc_map sc_resize(sc_graph *graph, int width, int height, const sc_picture_format *format) {
    sc_op op = {
        .kind = SC_OP_RESIZE,
        .out = sc_scratch_tensor(graph, SC_REAL, width * height, SC_CHANNELS),
        .in = sc_scratch_tensor(graph, SC_BYTE, SC_FRAME_SIDE, SC_FRAME_SIDE * SC_CHANNELS),
        .count = sc_state_tensor(graph, SC_INDEX, 1, 3),
        .shape = {.out_width = width, .out_height = height},
        .filter = format->filter,
    };
    for (int c = 0; c < 3; c++) {
        op.gain[c] = 1 / (255 * format->deviation[c]);
        op.offset[c] = -format->mean[c] / format->deviation[c];
    }
    return (sc_map){sc_emit(graph, op), width, height};
}

sc_tensor sc_load_frame(sc_graph *graph, sc_program program, const sc_frame *frame) {
    sc_backend *backend = sc_graph_backend(graph);
    sc_tensor rows = sc_first_rows(program.ops->in, frame->height);
    rows.cols = rows.stride = frame->width * frame->pixel_size;
    backend->write(backend, rows, frame->pixels, frame->stride);
    sc_write_tensor(graph, program.ops->count,
                    (int32_t[]){frame->width, frame->height, frame->pixel_size});
    return rows;
}

// Completes and emits a linear layer or a convolution that has `rows` rows of output.
static sc_tensor emit_product(sc_scope scope, sc_op op, sc_weights weights, int rows,
                              sc_layer layer) {
    if (scope.spends_residuals && sc_graph_backend(scope.graph)->adds_in_place && !layer.into.rows)
        layer.into = layer.residual;
    op.out = layer.into.rows ? layer.into
                             : sc_scratch_tensor(scope.graph, SC_REAL, rows, weights.weight.rows);
    op.weight = weights.weight;
    op.bias = weights.bias;
    op.other = layer.residual;
    op.activation = layer.activation;
    op.fine = scope.fine;
    op.stirred = sc_is_stirred(scope, op.weight);
    return sc_emit(scope.graph, op);
}

static sc_tensor multiply(sc_scope scope, const char *name, sc_op op, int rows, sc_layer layer) {
    sc_weights weights = sc_load_layer(scope, name, op.in.cols, op.shape.size, layer);
    if (layer.residual.rows && layer.residual.rows != rows)
        sc_reject(scope, "layer %s%s does not fit its shortcut", scope.prefix, name);
    return emit_product(scope, op, weights, rows, layer);
}

sc_tensor sc_linear(sc_scope scope, const char *name, sc_tensor in, sc_layer layer) {
    return multiply(scope, name, (sc_op){SC_OP_LINEAR, .in = in}, in.rows, layer);
}

sc_tensor sc_stacked_linear(sc_scope scope, const sc_stacked *layers, sc_tensor in,
                            bool has_biases) {
    sc_weights weights = sc_load_stacked(scope, layers, in.cols, has_biases);
    return emit_product(scope, (sc_op){SC_OP_LINEAR, .in = in}, weights, in.rows, SC_WITH(0));
}

sc_map sc_convolve(sc_scope scope, const char *name, sc_map in, sc_layer layer) {
    int size = sc_side(sc_within(scope, "%s", name), "weight", 2);
    sc_shape shape = sc_slide(in.width, in.height, size, layer.step ? layer.step : 1,
                              layer.unpadded ? 0 : size / 2);
    sc_op op = {SC_OP_CONVOLVE, .in = in.pixels, .shape = shape};
    return (sc_map){multiply(scope, name, op, shape.out_width * shape.out_height, layer),
                    shape.out_width, shape.out_height};
}

sc_map sc_max_pool(sc_graph *graph, sc_map in, int size, int step) {
    sc_shape shape = sc_slide(in.width, in.height, size, step, size / 2);
    sc_op op = {SC_OP_MAX_POOL, .in = in.pixels, .shape = shape};
    op.out = sc_scratch_tensor(graph, SC_REAL, shape.out_width * shape.out_height, in.pixels.cols);
    return (sc_map){sc_emit(graph, op), shape.out_width, shape.out_height};
}

sc_tensor sc_norm(sc_scope scope, const char *name, sc_tensor in, float epsilon) {
    sc_scope norm = sc_within(scope, "%s", name);
    sc_op op = {SC_OP_NORM, .out = like(scope.graph, in), .in = in, .epsilon = epsilon};
    op.weight = sc_parameter(norm, "weight", SC_FLOAT, 1, in.cols);
    op.bias = sc_parameter(norm, "bias", SC_FLOAT, 1, in.cols);
    return sc_emit(scope.graph, op);
}

sc_tensor sc_add(sc_graph *graph, sc_tensor in, sc_tensor other) {
    if (other.rows == 0)
        return in;
    return sc_emit(graph, (sc_op){SC_OP_ADD, .out = like(graph, in), .in = in, .other = other});
}

sc_tensor sc_copy(sc_graph *graph, sc_tensor into, sc_tensor in) {
    return sc_emit(graph, (sc_op){SC_OP_ADD, .out = into, .in = in});
}

sc_tensor sc_gather(sc_graph *graph, sc_tensor table, sc_tensor rows) {
    sc_tensor out = sc_scratch_tensor(graph, SC_REAL, rows.cols, table.cols);
    return sc_emit(graph, (sc_op){SC_OP_GATHER, .out = out, .in = table, .count = rows});
}

sc_joined sc_join(sc_graph *graph, int rows, int cols) {
    return (sc_joined){graph, sc_scratch_tensor(graph, SC_REAL, rows, cols), 0};
}

sc_tensor sc_next_part(sc_joined *parts, int cols) {
    parts->filled += cols;
    return sc_columns(parts->graph, parts->all, parts->filled - cols, cols);
}

static sc_tensor project(sc_scope scope, int part, sc_tensor in) {
    static const char *const separate[] = {"q_proj", "k_proj", "v_proj"};
    if (sc_has(scope, "q_proj.weight"))
        return sc_linear(scope, separate[part], in, SC_WITH(.width = in.cols));
    return sc_linear(scope, "in_proj_*", in, SC_WITH(.width = in.cols, .part = part, .parts = 3));
}

sc_tensor sc_attend(sc_scope scope, sc_attention operands) {
    int width = operands.query.cols;
    if (width % operands.heads != 0)
        sc_reject(scope, "%d heads do not divide the width of %sout_proj, which is %d",
                  operands.heads, scope.prefix, width);
    sc_op op = {SC_OP_ATTEND, .count = operands.count, .heads = operands.heads,
                .coarse = scope.int8};
    if (operands.key.rows == 0) {
        const sc_stacked parts[] = {{"q_proj", width}, {"k_proj", width}, {"v_proj", width}, {0}};
        sc_tensor all = sc_stacked_linear(scope, parts, operands.query, true);
        op.in = sc_columns(scope.graph, all, 0, width);
        op.key = sc_columns(scope.graph, all, width, width);
        op.value = sc_columns(scope.graph, all, 2 * width, width);
    } else {
        op.in = project(scope, 0, operands.query);
        op.key = project(scope, 1, operands.key);
        op.value = project(scope, 2, operands.value);
    }
    op.out = like(scope.graph, op.in);
    return sc_linear(scope, "out_proj", sc_emit(scope.graph, op),
                     SC_WITH(.width = width, .residual = operands.residual));
}

sc_tensor sc_transformer(sc_scope scope, const sc_block_names *names, int heads, sc_sequence x,
                         const sc_sequence *memory) {
    sc_graph *graph = scope.graph;
    sc_tensor state = x.values;
    sc_tensor keys = memory ? sc_add(graph, memory->values, memory->positions) : (sc_tensor){0};
    int depth = sc_count_modules(sc_within(scope, "layers"), "self_attn.out_proj.weight");
    for (int i = 0; i < depth || i == 0; i++) { // with no layers, the first is reported missing
        sc_scope block = sc_within(scope, "layers.%d", i);
        sc_tensor query = sc_add(graph, state, x.positions);
        state = sc_attend(sc_within(block, "self_attn"),
                          (sc_attention){query, query, state, x.count, state, heads});
        state = sc_norm(block, names->self_norm, state, SC_NORM_EPSILON);
        if (memory) {
            query = sc_add(graph, state, x.positions);
            state =
                sc_attend(sc_within(block, "%s", names->cross_attention),
                          (sc_attention){query, keys, memory->values, memory->count, state, heads});
            state = sc_norm(block, names->cross_norm, state, SC_NORM_EPSILON);
        }
        sc_tensor wide = sc_linear(block, names->widen, state, SC_WITH(.activation = SC_RELU));
        state = sc_linear(block, names->narrow, wide, SC_WITH(.residual = state));
        state = sc_norm(block, names->last_norm, state, SC_NORM_EPSILON);
    }
    return state;
}
