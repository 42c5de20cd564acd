#include "kernels/cpu/simd.h"

#include "kernels/cpu/attention_tile.h"
#include "kernels/cpu/int8_tile.h"
#include "kernels/cpu/tile.h"

static float largest_of(const float *x, int count) {
    vector lanes = splat(-INFINITY);
    for (int i = 0; i < count; i += LANES)
        lanes = LARGER(lanes, load_or(x + i, count - i, -INFINITY));
    return largest_lane(lanes);
}

static void softmax(float *x, int count) {
    float largest = largest_of(x, count);
    vector total = splat(0);
    for (int i = 0; i < count; i += LANES) {
        vector weight = exponential(load_or(x + i, count - i, -INFINITY) - largest);
        store(x + i, weight, count - i);
        total += weight;
    }
    float share = 1 / sum_lanes(total);
    for (int i = 0; i < count; i++)
        x[i] *= share;
}

static float log_sum_exp(const float *x, int count) {
    float largest = largest_of(x, count);
    vector total = splat(0);
    for (int i = 0; i < count; i += LANES)
        total += exponential(load_or(x + i, count - i, -INFINITY) - largest);
    return largest + logf(sum_lanes(total));
}

static void norm(float *out, const float *in, const float *weight, const float *bias, int count,
                 float epsilon) {
    vector sum = splat(0), squares = splat(0);
    for (int i = 0; i < count; i += LANES)
        sum += load(in + i, count - i);
    float mean = sum_lanes(sum) / (float)count;
    for (int i = 0; i < count; i += LANES) {
        vector deviation = load_or(in + i, count - i, mean) - mean;
        squares += deviation * deviation;
    }
    float scale = 1 / sqrtf(sum_lanes(squares) / (float)count + epsilon);
    for (int i = 0; i < count; i++)
        out[i] = (in[i] - mean) * scale * weight[i] + bias[i];
}

static void rms_norm(float *out, const float *in, const float *weight, int count, float epsilon) {
    vector squares = splat(0);
    for (int i = 0; i < count; i += LANES)
        squares += load(in + i, count - i) * load(in + i, count - i);
    float scale = 1 / sqrtf(sum_lanes(squares) / (float)count + epsilon);
    for (int i = 0; i < count; i++)
        out[i] = in[i] * scale * weight[i];
}

static void gate(float *out, const float *in, const float *other, int count) {
    for (int i = 0, left = count; left > 0; i += LANES, left -= LANES) {
        vector x = load(in + i, left);
        store(out + i, x * sigmoid(x) * load(other + i, left), left);
    }
}

static float additive_score(const float *query, const float *key, const float *weight, int count) {
    vector sum = splat(0);
    for (int i = 0, left = count; left > 0; i += LANES, left -= LANES)
        sum += load(weight + i, left) *
               hyperbolic_tangent(load(query + i, left) + load(key + i, left));
    return sum_lanes(sum);
}

static void lstm_cell(float *state, const float *gates, const float *cell, int width) {
    const float *forget = gates + width, *fresh = forget + width, *output = fresh + width;
    for (int i = 0, left = width; left > 0; i += LANES, left -= LANES) {
        vector next = sigmoid(load(forget + i, left)) * load(cell + i, left) +
                      sigmoid(load(gates + i, left)) * hyperbolic_tangent(load(fresh + i, left));
        store(state + width + i, next, left);
        store(state + i, sigmoid(load(output + i, left)) * hyperbolic_tangent(next), left);
    }
}

static void dot_rows(float *dots, const float *x, sc_tensor rows, float scale) {
    for (int j = 0; j < rows.rows; j++) {
        vector sum = splat(0);
        for (int i = 0, left = rows.cols; left > 0; i += LANES, left -= LANES)
            sum += load(x + i, left) * load_in_column(rows, j, i, left);
        dots[j] = scale * sum_lanes(sum);
    }
}

INLINE void add_columns(float *to, const float *weights, sc_tensor rows, int first, int vectors) {
    int left = vectors > 1 ? LANES : rows.cols - first;
    vector sums[TILE_VECTORS];
    UNROLLED for (int v = 0, i = 0; v < vectors; v++, i += LANES) sums[v] =
        load(to + first + i, left);
    for (int j = 0; j < rows.rows; j++)
        UNROLLED for (int v = 0, i = 0; v < vectors; v++, i += LANES) sums[v] +=
            weights[j] * load_in_column(rows, j, first + i, left);
    UNROLLED for (int v = 0, i = 0; v < vectors; v++, i += LANES)
        store(to + first + i, sums[v], left);
}

static void add_rows(float *sum, const float *weights, sc_tensor rows) {
    int first = 0;
    for (; first + TILE_WIDTH <= rows.cols; first += TILE_WIDTH)
        add_columns(sum, weights, rows, first, TILE_VECTORS);
    for (; first < rows.cols; first += LANES)
        add_columns(sum, weights, rows, first, 1);
}

// The compiler vectorises the rest by itself.

static void rotate(float *restrict out, const float *in, const float *angles, int half) {
    const float *cosines = angles, *sines = angles + half;
    for (int k = 0; k < half; k++) {
        out[k] = in[k] * cosines[k] - in[half + k] * sines[k];
        out[half + k] = in[half + k] * cosines[k] + in[k] * sines[k];
    }
}

static void add_scaled_bytes(float *restrict sum, const uint8_t *restrict x, float scale,
                             int count) {
    for (int i = 0; i < count; i++)
        sum[i] += scale * (float)x[i];
}

static void keep_larger(float *restrict largest, const float *restrict x, int count) {
    for (int i = 0; i < count; i++)
        largest[i] = x[i] > largest[i] ? x[i] : largest[i];
}

const sc_simd SIMD_TABLE = {
    .name = SIMD_NAME,
    .tile_height = TILE_HEIGHT,
    .tile_width = TILE_WIDTH,
    .has_fast_int8 = HAS_FAST_INT8,
    .tile = multiply_tile,
    .int8_tile = multiply_int8_tile,
    .quantise_row = quantise_row,
    .widen = widen,
    .attend = attend,
    .attend_scratch = attend_scratch,
    .softmax = softmax,
    .log_sum_exp = log_sum_exp,
    .norm = norm,
    .rms_norm = rms_norm,
    .gate = gate,
    .rotate = rotate,
    .additive_score = additive_score,
    .lstm_cell = lstm_cell,
    .dot_rows = dot_rows,
    .add_rows = add_rows,
    .add_scaled_bytes = add_scaled_bytes,
    .multiply_in_registers = multiply_in_registers,
    .keep_larger = keep_larger,
};
