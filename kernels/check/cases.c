#include "kernels/check/cases.h"

#include <assert.h>
#include <math.h>

enum { MOST_ROWS = 160 }; // of a case that has indices for each

static sc_tensor count_of(sc_harness *test, int count) {
    return count == SC_ALL ? (sc_tensor){0} : sc_add_indices(test, &count, 1);
}

// `options` are the activation, the extras and the tile.
static sc_op product(sc_harness *test, int rows, int outputs, int inputs, const int *options) {
    int extras = options[1];
    sc_op op = {SC_OP_LINEAR, .activation = options[0], .tile = options[2]};
    op.out = sc_add_output(test, extras & SC_TO_FLOAT ? SC_FLOAT : SC_REAL, rows, outputs);
    op.fine = extras & SC_FINE;
    op.stirred = extras & SC_STIRRED;
    sc_type type = extras & SC_INT8 ? SC_INT8_WEIGHTS : SC_WEIGHTS;
    op.weight = sc_add_random(test, type, outputs, inputs, 3 / sqrtf((float)inputs));
    if (!(extras & SC_NO_BIAS))
        op.bias = sc_add_random(test, SC_FLOAT, 1, outputs, 1);
    if (extras & (SC_RESIDUAL | SC_REPEATED))
        op.other = sc_add_random(test, SC_REAL, rows, outputs, 1);
    if (extras & SC_REPEATED)
        op.other.stride = 0;
    if (extras & SC_IN_PLACE)
        op.out = op.other;
    return op;
}

sc_op sc_build_linear(sc_harness *test, const int *p) {
    sc_op op = product(test, p[0], p[1], p[2], p + 3);
    op.in = sc_add_random(test, SC_REAL, p[0], p[2], 1);
    return op;
}

sc_op sc_build_convolve(sc_harness *test, const int *p) {
    sc_shape shape = sc_slide(p[0], p[1], p[2], p[3], p[4]);
    sc_op op = product(test, shape.out_width * shape.out_height, p[6], p[2] * p[2] * p[5], p + 7);
    op.kind = SC_OP_CONVOLVE;
    op.shape = shape;
    op.in = sc_add_picture(test, p[0] * p[1], p[5]);
    return op;
}

sc_op sc_build_max_pool(sc_harness *test, const int *p) {
    sc_op op = {SC_OP_MAX_POOL, .in = sc_add_picture(test, p[0] * p[1], p[5]),
                .shape = sc_slide(p[0], p[1], p[2], p[3], p[4])};
    op.out = sc_add_output(test, SC_REAL, op.shape.out_width * op.shape.out_height, p[5]);
    return op;
}

sc_op sc_build_resize(sc_harness *test, const int *p) {
    sc_op op = {SC_OP_RESIZE, .shape = {.out_width = p[3], .out_height = p[4]}, .filter = p[5],
                .gain = {0.01f, 0.02f, 0.03f}, .offset = {-1, 0, 1}};
    op.out = sc_add_output(test, SC_REAL, p[3] * p[4], SC_CHANNELS);
    op.in = sc_add_random(test, SC_BYTE, p[1], p[0] * p[2], 0);
    op.count = sc_add_indices(test, p, 3);
    return op;
}

sc_op sc_build_motion(sc_harness *test, const int *p) {
    (void)p;
    sc_op op = {SC_OP_MOTION, .out = sc_add_output(test, SC_REAL, 1, SC_MOTION_VALUES)};
    op.in = sc_add_picture(test, SC_MOTION_SIDE * SC_MOTION_SIDE, SC_CHANNELS);
    op.other = sc_add_picture(test, SC_MOTION_SIDE * SC_MOTION_SIDE, SC_CHANNELS);
    return op;
}

static sc_op rowwise(sc_harness *test, sc_op_kind kind, int rows, int in, int out, float spread) {
    sc_op op = {kind, .out = sc_add_output(test, SC_REAL, rows, out)};
    op.in = sc_add_random(test, SC_REAL, rows, in, spread);
    return op;
}

sc_op sc_build_norm(sc_harness *test, const int *p) {
    sc_op op = rowwise(test, SC_OP_NORM, p[0], p[1], p[1], 50);
    op.weight = sc_add_random(test, SC_FLOAT, 1, p[1], 2);
    op.bias = sc_add_random(test, SC_FLOAT, 1, p[1], 1);
    op.epsilon = 1e-5f;
    return op;
}

sc_op sc_build_add(sc_harness *test, const int *p) {
    sc_op op = rowwise(test, SC_OP_ADD, p[0], p[1], p[1], 1);
    op.other = p[2] ? sc_add_random(test, SC_REAL, p[0], p[1], 1) : op.other;
    return op;
}

sc_op sc_build_attend(sc_harness *test, const int *p) {
    sc_op op = rowwise(test, SC_OP_ATTEND, p[0], p[3] * p[4], p[3] * p[4], (float)p[5]);
    op.key = sc_add_random(test, SC_REAL, p[1], op.in.cols, (float)p[5]);
    op.value = sc_add_random(test, SC_REAL, p[1], op.in.cols, 1);
    op.count = count_of(test, p[2]);
    op.heads = p[3];
    op.coarse = p[6];
    return op;
}

sc_op sc_build_additive(sc_harness *test, const int *p) {
    sc_op op = rowwise(test, SC_OP_ATTEND_ADDITIVE, p[0], p[3], p[4], 4);
    op.key = sc_add_random(test, SC_REAL, p[1], p[3], 4);
    op.value = sc_add_random(test, SC_REAL, p[1], p[4], 1);
    op.weight = sc_add_random(test, SC_FLOAT, 1, p[3], 0.5f);
    op.count = count_of(test, p[2]);
    return op;
}

sc_op sc_build_lstm_step(sc_harness *test, const int *p) {
    sc_op op = rowwise(test, SC_OP_LSTM_STEP, p[0], 4 * p[1], 2 * p[1], (float)p[2]);
    op.other = sc_add_random(test, SC_REAL, p[0], p[1], 2);
    return op;
}

sc_op sc_build_lstm(sc_harness *test, const int *p) {
    sc_op op = rowwise(test, SC_OP_LSTM, p[0], 4 * p[2], p[2], 2);
    op.weight = sc_add_random(test, SC_WEIGHTS, 4 * p[2], p[2], 2 / sqrtf((float)p[2]));
    op.bias = sc_add_random(test, SC_FLOAT, 1, 4 * p[2], 1);
    op.count = count_of(test, p[1]);
    op.reverse = p[3];
    return op;
}

sc_op sc_build_max_rows(sc_harness *test, const int *p) {
    sc_op op = rowwise(test, SC_OP_MAX_ROWS, p[0], p[2], p[2], 1);
    op.out.rows = 1;
    op.count = count_of(test, p[1]);
    return op;
}

sc_op sc_build_gather(sc_harness *test, const int *p) {
    sc_op op = {SC_OP_GATHER, .out = sc_add_output(test, SC_REAL, 5, p[0])};
    op.in = sc_add_random(test, p[6] ? SC_HALF : SC_REAL, 5, p[0], 1);
    op.count = sc_add_indices(test, p + 1, 5);
    return op;
}

sc_op sc_build_top_words(sc_harness *test, const int *p) {
    sc_op op = {SC_OP_TOP_WORDS, .out = sc_add_output(test, SC_CHOICE, p[0], p[2])};
    op.in = sc_add_random(test, SC_FLOAT, p[0], p[1], (float)p[3]);
    op.other = sc_add_random(test, SC_FLOAT, p[0], p[1], (float)p[3]);
    return op;
}

sc_op sc_build_rms_norm(sc_harness *test, const int *p) {
    sc_op op = rowwise(test, SC_OP_RMS_NORM, p[0], p[1], p[1], (float)p[2]);
    op.weight = sc_add_random(test, SC_FLOAT, 1, p[1], 2);
    op.epsilon = 0.1f; // enough to show, if the spread is small
    return op;
}

static sc_op gate(sc_harness *test, sc_tensor both) {
    int half = both.cols / 2;
    return (sc_op){SC_OP_GATE, .out = sc_add_output(test, SC_REAL, both.rows, half),
                   .in = sc_columns_of(test, both, 0, half),
                   .other = sc_columns_of(test, both, half, half)};
}

sc_op sc_build_gate(sc_harness *test, const int *p) {
    return gate(test, sc_add_random(test, SC_REAL, p[0], 2 * p[1], (float)p[2]));
}

static sc_op rotate(sc_harness *test, sc_tensor in, int heads, int head_width) {
    sc_op op = {SC_OP_ROTATE, .out = sc_add_output(test, SC_REAL, in.rows, in.cols), .in = in};
    op.weight = sc_add_random(test, SC_FLOAT, 50, head_width, 1);
    op.heads = heads;
    int32_t positions[MOST_ROWS];
    assert(in.rows <= MOST_ROWS);
    for (int i = 0; i < in.rows; i++)
        positions[i] = sc_random_below(test, op.weight.rows);
    op.count = sc_add_indices(test, positions, in.rows);
    return op;
}

sc_op sc_build_rotate(sc_harness *test, const int *p) {
    return rotate(test, sc_add_random(test, SC_REAL, p[0], p[1] * p[2] + p[3], 2), p[1], p[2]);
}

// The last columns of `rows` go to the output's last rows, backwards, but every third is padding.
static sc_op scatter(sc_harness *test, sc_tensor rows, int width, int slot_count) {
    sc_op op = {SC_OP_SCATTER, .out = sc_add_random(test, SC_HALF, slot_count, width, 1)};
    op.in = sc_columns_of(test, rows, rows.cols - width, width);
    int32_t slots[MOST_ROWS];
    assert(rows.rows <= MOST_ROWS);
    for (int i = 0; i < rows.rows; i++)
        slots[i] = i % 3 == 2 ? -1 : slot_count - 1 - i;
    op.count = sc_add_indices(test, slots, rows.rows);
    return op;
}

sc_op sc_build_scatter(sc_harness *test, const int *p) {
    return scatter(test, sc_add_random(test, SC_REAL, p[0], 2 * p[1], 1), p[1], p[2]);
}

// The weights are small, so that the rounding of each step to FP16 stays within the tolerance.
static sc_tensor normal_product(sc_harness *test, sc_op norm, int outputs, int options) {
    int rows = norm.in.rows, inputs = norm.in.cols;
    sc_op linear = {SC_OP_LINEAR, .out = sc_add_output(test, SC_REAL, rows, outputs)};
    linear.weight = sc_add_random(test, SC_WEIGHTS, outputs, inputs, 1 / sqrtf((float)inputs));
    norm.transient = !(options & SC_KEEP_NORM);
    linear.transient = !(options & SC_KEEP_PRODUCT);
    linear.in = sc_add_operation(test, norm);
    return sc_add_operation(test, linear);
}

sc_op sc_build_to_gate(sc_harness *test, const int *p) {
    sc_op norm = sc_build_rms_norm(test, (int[]){p[0], p[1], 3});
    sc_op op = gate(test, normal_product(test, norm, 2 * p[2], p[3]));
    if (p[3] & SC_REUSE_INPUT)
        op.out = sc_columns_of(test, norm.in, 0, p[2]);
    return op;
}

sc_op sc_build_to_heads(sc_harness *test, const int *p) {
    sc_op norm = sc_build_rms_norm(test, (int[]){p[0], p[1], 3});
    sc_op op = rotate(test, normal_product(test, norm, p[2] * p[3] + p[4], 0), p[2], p[3]);
    return p[5] ? scatter(test, sc_add_operation(test, op), p[5], p[0] + 2) : op;
}

// Keys and values lie side by side in one store, and queries have theirs beside them.
static sc_op causal(sc_harness *test, const int *p, const sc_sight *sights, int queries, int keys) {
    int width = p[0] * p[2], key_width = p[1] * p[2];
    sc_op op =
        rowwise(test, SC_OP_ATTEND_CAUSAL, queries, width + 2 * key_width, width, (float)p[3]);
    op.in.cols = width;
    op.heads = p[0];
    sc_tensor store = sc_add_random(test, SC_HALF, keys, 2 * key_width, 1);
    op.key = sc_columns_of(test, store, 0, key_width);
    op.value = sc_columns_of(test, store, key_width, key_width);
    op.count = sc_add_indices(test, (const int32_t *)sights, 3 * queries);
    op.count.rows = queries;
    op.count.cols = op.count.stride = 3;
    return op;
}

sc_op sc_build_texts(sc_harness *test, const int *p) {
    int prefix = p[4], texts = p[5], earlier = p[6], fresh = p[7], length = earlier + fresh;
    int queries = texts * fresh + p[8];
    sc_sight sights[MOST_ROWS] = {0};
    assert(queries <= MOST_ROWS);
    for (int i = 0; i < texts * fresh; i++) {
        int first = prefix + i / fresh * length;
        sights[i] = (sc_sight){prefix, first, first + earlier + i % fresh + 1};
    }
    return causal(test, p, sights, queries, prefix + texts * length + p[8]);
}

sc_op sc_build_sights(sc_harness *test, const int *p) {
    sc_sight sights[MOST_ROWS] = {0};
    assert(p[4] <= MOST_ROWS);
    for (sc_sight *sight = sights; sight < sights + p[4]; sight++) {
        sight->end = sc_random_below(test, p[5] + 1);
        sight->first = sc_random_below(test, sight->end + 1);
        sight->shared = sc_random_below(test, 2) ? sc_random_below(test, sight->first + 1) : 0;
    }
    return causal(test, p, sights, p[4], p[5]);
}
