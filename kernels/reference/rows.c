// The reference versions of the operations on rows of features.
#include <math.h>
#include <string.h>

#include "kernels/host.h"
#include "kernels/reference/reference.h"

static float sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

float sc_reference_activate(sc_activation activation, float x) {
    switch (activation) {
    case SC_RELU:
        return x < 0 ? 0 : x;
    case SC_GELU:
        return x / 2 * (1 + tanhf(sqrtf(2 / (float)M_PI) * (x + 0.044715f * x * x * x)));
    case SC_SIGMOID:
        return sigmoid(x);
    default:
        return x;
    }
}

static float dot(const float *a, const float *b, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void linear(const sc_op *op) {
    for (int i = 0; i < op->out.rows; i++)
        for (int j = 0; j < op->out.cols; j++) {
            float sum = dot(sc_row(op->in, i), sc_row(op->weight, j), op->in.cols);
            sum += op->bias.rows ? sc_row(op->bias, 0)[j] : 0;
            sum += op->other.rows ? sc_row(op->other, i)[j] : 0;
            sc_row(op->out, i)[j] = sc_reference_activate(op->activation, sum);
        }
}

static void norm(const sc_op *op) {
    int width = op->in.cols;
    const float *weight = op->weight.data, *bias = op->bias.data;
    for (int i = 0; i < op->out.rows; i++) {
        const float *in = sc_row(op->in, i);
        float mean = 0, variance = 0;
        for (int j = 0; j < width; j++)
            mean += in[j] / (float)width;
        for (int j = 0; j < width; j++)
            variance += (in[j] - mean) * (in[j] - mean) / (float)width;
        for (int j = 0; j < width; j++)
            sc_row(op->out, i)[j] =
                (in[j] - mean) / sqrtf(variance + op->epsilon) * weight[j] + bias[j];
    }
}

static void rms_norm(const sc_op *op) {
    int width = op->in.cols;
    const float *weight = op->weight.data;
    for (int i = 0; i < op->out.rows; i++) {
        const float *in = sc_row(op->in, i);
        float size = sqrtf(dot(in, in, width) / (float)width + op->epsilon);
        for (int j = 0; j < width; j++)
            sc_row(op->out, i)[j] = in[j] / size * weight[j];
    }
}

static void gate(const sc_op *op) {
    for (int i = 0; i < op->out.rows; i++) {
        const float *in = sc_row(op->in, i), *other = sc_row(op->other, i);
        for (int j = 0; j < op->out.cols; j++)
            sc_row(op->out, i)[j] = in[j] * sigmoid(in[j]) * other[j];
    }
}

static void rotate(const sc_op *op) {
    const int32_t *positions = op->count.data;
    int width = op->weight.cols, half = width / 2;
    for (int i = 0; i < op->out.rows; i++) {
        const float *in = sc_row(op->in, i);
        const float *cosines = sc_row(op->weight, positions[i]), *sines = cosines + half;
        float *out = sc_row(op->out, i);
        memcpy(out, in, op->out.cols * sizeof *out);
        for (int head = 0; head < op->heads; head++, in += width, out += width)
            for (int k = 0; k < half; k++) {
                out[k] = in[k] * cosines[k] - in[half + k] * sines[k];
                out[half + k] = in[half + k] * cosines[k] + in[k] * sines[k];
            }
    }
}

static void add(const sc_op *op) {
    for (int i = 0; i < op->out.rows; i++) {
        const float *in = sc_row(op->in, i), *other = sc_row(op->other, i);
        float *out = sc_row(op->out, i);
        for (int j = 0; j < op->out.cols; j++)
            out[j] = other ? in[j] + other[j] : in[j];
    }
}

// A mean weighted by the softmax of scores that arrive one at a time.
typedef struct {
    float *mean;
    int width;
    float best, total;
} running_softmax;

static running_softmax running_softmax_start(float *mean, int width) {
    memset(mean, 0, width * sizeof *mean);
    return (running_softmax){mean, width, -INFINITY, 0};
}

static void running_softmax_add(running_softmax *soft, float score, const float *value) {
    float best = fmaxf(soft->best, score), weight = expf(score - best);
    soft->total = soft->total * expf(soft->best - best) + weight;
    soft->best = best;
    for (int i = 0; i < soft->width; i++)
        soft->mean[i] += (value[i] - soft->mean[i]) * weight / soft->total;
}

static void attend(const sc_op *op) {
    int width = op->in.cols / op->heads;
    for (int i = 0; i < op->out.rows; i++)
        for (int head = 0; head < op->in.cols; head += width) {
            running_softmax soft = running_softmax_start(sc_row(op->out, i) + head, width);
            for (int j = 0; j < sc_count(op, op->key.rows); j++) {
                float score = dot(sc_row(op->in, i) + head, sc_row(op->key, j) + head, width);
                running_softmax_add(&soft, score / sqrtf((float)width),
                                    sc_row(op->value, j) + head);
            }
        }
}

static void attend_causal(const sc_op *op) {
    int width = op->in.cols / op->heads, sharers = op->in.cols / op->key.cols;
    float *key = op->workspace.data, *value = key + width;
    for (int i = 0; i < op->out.rows; i++) {
        sc_sight sight = ((const sc_sight *)op->count.data)[i];
        for (int head = 0; head < op->heads; head++) {
            int own = head * width, shared = head / sharers * width;
            running_softmax soft = running_softmax_start(sc_row(op->out, i) + own, width);
            for (int j = 0; j < sight.end; j++) {
                if (j >= sight.shared && j < sight.first)
                    continue;
                sc_get_row(key, sc_corner(op->key, 0, shared, width), j);
                sc_get_row(value, sc_corner(op->value, 0, shared, width), j);
                float score = dot(sc_row(op->in, i) + own, key, width);
                running_softmax_add(&soft, score / sqrtf((float)width), value);
            }
        }
    }
}

static void attend_additive(const sc_op *op) {
    const float *weight = op->weight.data;
    for (int i = 0; i < op->out.rows; i++) {
        running_softmax soft = running_softmax_start(sc_row(op->out, i), op->out.cols);
        for (int j = 0; j < sc_count(op, op->key.rows); j++) {
            float score = 0;
            for (int k = 0; k < op->in.cols; k++)
                score += weight[k] * tanhf(sc_row(op->in, i)[k] + sc_row(op->key, j)[k]);
            running_softmax_add(&soft, score, sc_row(op->value, j));
        }
    }
}

static void lstm_cell(float *state, const float *gates, const float *cell, int width) {
    const float *forget = gates + width, *fresh = forget + width, *output = fresh + width;
    for (int j = 0; j < width; j++) {
        state[width + j] = sigmoid(forget[j]) * cell[j] + sigmoid(gates[j]) * tanhf(fresh[j]);
        state[j] = sigmoid(output[j]) * tanhf(state[width + j]);
    }
}

static void lstm_step(const sc_op *op) {
    for (int i = 0; i < op->out.rows; i++)
        lstm_cell(sc_row(op->out, i), sc_row(op->in, i), sc_row(op->other, i), op->other.cols);
}

static void lstm(const sc_op *op) {
    int width = op->out.cols, count = sc_count(op, op->in.rows);
    float *gates = op->workspace.data, *state = gates + op->in.cols;
    const float *bias = op->bias.data;
    memset(state, 0, sizeof *state * 2 * width);
    for (int step = 0; step < count; step++) {
        int i = op->reverse ? count - 1 - step : step;
        for (int j = 0; j < op->in.cols; j++)
            gates[j] = sc_row(op->in, i)[j] + dot(state, sc_row(op->weight, j), width) + bias[j];
        lstm_cell(state, gates, state + width, width);
        memcpy(sc_row(op->out, i), state, width * sizeof *state);
    }
    for (int i = count; i < op->out.rows; i++)
        memset(sc_row(op->out, i), 0, width * sizeof *state);
}

static void max_rows(const sc_op *op) {
    float *out = op->out.data;
    for (int j = 0; j < op->out.cols; j++) {
        out[j] = sc_row(op->in, 0)[j];
        for (int i = 1; i < sc_count(op, op->in.rows); i++)
            out[j] = fmaxf(out[j], sc_row(op->in, i)[j]);
    }
}

static void gather(const sc_op *op) {
    const int32_t *rows = op->count.data;
    for (int i = 0; i < op->out.rows; i++)
        sc_get_row(sc_row(op->out, i), op->in, rows[i]);
}

static void scatter(const sc_op *op) {
    const int32_t *rows = op->count.data;
    for (int i = 0; i < op->in.rows; i++)
        if (rows[i] >= 0)
            sc_put_row(op->out, rows[i], sc_row(op->in, i));
}

static void top_words(const sc_op *op) {
    for (int i = 0; i < op->out.rows; i++) {
        const float *logits = sc_row(op->in, i), *mask = sc_row(op->other, i);
        float largest = -INFINITY, total = 0;
        for (int j = 0; j < op->in.cols; j++)
            largest = fmaxf(largest, logits[j]);
        for (int j = 0; j < op->in.cols; j++)
            total += expf(logits[j] - largest);
        sc_choice *best = (sc_choice *)op->out.data + (size_t)i * op->out.stride;
        for (int j = 0; j < op->in.cols; j++) {
            sc_choice choice = {logits[j] - (largest + logf(total)) + mask[j], j};
            sc_offer_choice(best, j, op->out.cols, choice);
        }
    }
}

void sc_reference_run(const sc_op *op) {
    static void (*const operations[SC_OP_KINDS])(const sc_op *) = {
        [SC_OP_RESIZE] = sc_reference_resize,
        [SC_OP_MOTION] = sc_reference_motion,
        [SC_OP_LINEAR] = linear,
        [SC_OP_CONVOLVE] = sc_reference_convolve,
        [SC_OP_MAX_POOL] = sc_reference_max_pool,
        [SC_OP_NORM] = norm,
        [SC_OP_ADD] = add,
        [SC_OP_ATTEND] = attend,
        [SC_OP_ATTEND_ADDITIVE] = attend_additive,
        [SC_OP_LSTM_STEP] = lstm_step,
        [SC_OP_LSTM] = lstm,
        [SC_OP_MAX_ROWS] = max_rows,
        [SC_OP_GATHER] = gather,
        [SC_OP_TOP_WORDS] = top_words,
        [SC_OP_RMS_NORM] = rms_norm,
        [SC_OP_GATE] = gate,
        [SC_OP_ROTATE] = rotate,
        [SC_OP_SCATTER] = scatter,
        [SC_OP_ATTEND_CAUSAL] = attend_causal,
    };
    operations[op->kind](op);
}
