// The operations that every network is made of. A network is a fixed list of them, which a backend
// runs; whatever varies from run to run (a frame's size, a window's length) is itself a tensor.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    SC_REAL,    // activations, in the precision that the backend chooses; floats on the host
    SC_WEIGHTS, // an [outputs, inputs] matrix in FP16, in the backend's layout; floats on the host
    SC_FLOAT,
    SC_INDEX,        // int32_t
    SC_BYTE,         // uint8_t
    SC_CHOICE,       // sc_choice
    SC_INT8_WEIGHTS, // as SC_WEIGHTS, for a product that is made as kernels/int8.h says
    SC_HALF,         // a table in FP16, for the operations that say so; floats on the host
} sc_type;

typedef struct {
    float score;
    int32_t word;
} sc_choice;

// A matrix in the backend's memory. A picture has a row for each pixel and a column for each
// channel. A tensor with no rows stands for an optional operand that is left out.
typedef struct {
    void *data;
    sc_type type;
    int rows, cols;
    int stride; // elements from one row to the next; 0 repeats the first row
    int buffer; // for the memory planner; backends ignore it
} sc_tensor;

typedef enum { SC_IDENTITY, SC_RELU, SC_GELU, SC_SIGMOID } sc_activation; // GELU in its tanh form
typedef enum { SC_BILINEAR = 1, SC_BICUBIC, SC_LANCZOS } sc_filter; // each is its reach in pixels

enum {
    SC_CHANNELS = 4,      // of a resized picture: red, green, blue, and a zero for alignment
    SC_FRAME_SIDE = 1920, // the longest side that SC_OP_RESIZE reads
    SC_MOTION_SIDE = 64,  // of the pictures that SC_OP_MOTION compares
    SC_MOTION_GRID = 4,   // cells along a side
    SC_MOTION_REACH = 8,  // the largest displacement looked for, in pixels
    SC_MOTION_VALUES = 3 * SC_MOTION_GRID * SC_MOTION_GRID,
};

// How SC_OP_MOTION weighs shifts: kernels/reference/pictures.c has the formula.
#define SC_MOTION_PIXEL_COST 0.0005f
#define SC_MOTION_LEAST_SOFTNESS 0.002f
#define SC_MOTION_SOFTNESS_SHARE 0.05f

// Operands in brackets are optional. `count` is one SC_INDEX unless a comment says otherwise. All
// sums are FP32. An output overlaps an input only where the backend `adds_in_place`.
typedef enum {
    // out = the frame `in` (SC_BYTE, rows packed tight), resized with antialiasing to the shape's
    // output size, times gain plus offset. count = {width, height, bytes a pixel}.
    SC_OP_RESIZE,
    // out = {dx, dy, change} for each cell, row by row, between the pictures `other` (earlier) and
    // `in`. Displacements are fractions of SC_MOTION_REACH; change is a mean absolute difference.
    SC_OP_MOTION,
    // out = activation(in * weight^T + [bias] + [other]).
    SC_OP_LINEAR,
    // The same over a picture's patches. A row of weights runs over (y, x, channel).
    SC_OP_CONVOLVE,
    // out = the largest value of each patch of the picture `in`, channel by channel.
    SC_OP_MAX_POOL,
    // out = each row of `in` at zero mean and unit variance, times weight plus bias.
    SC_OP_NORM,
    // out = in + [other].
    SC_OP_ADD,
    // out = softmax(in * key^T / sqrt(head width)) * value for each head, over the first [count]
    // keys; zero if there are none.
    SC_OP_ATTEND,
    // out[i] = sum over j < [count] of softmax_j(weight . tanh(in[i] + key[j])) * value[j].
    SC_OP_ATTEND_ADDITIVE,
    // One LSTM step: out = [hidden | cell], from the gates `in` (input, forget, cell, output) and
    // the previous cell `other`.
    SC_OP_LSTM_STEP,
    // out = the hidden states of an LSTM that starts at zero and runs over the first `count` rows,
    // backwards if `reverse`. A row's gates are in + hidden * weight^T + bias. Later rows are zero.
    SC_OP_LSTM,
    // out = the largest value in each column of the first `count` rows, of which there is one at
    // least.
    SC_OP_MAX_ROWS,
    // out[i] = in[count[i]]. `in` may be SC_HALF.
    SC_OP_GATHER,
    // out[i] (SC_CHOICE) = the best words by log_softmax(in[i]) + other[i], best first; of equals,
    // the lower word. Both inputs are SC_FLOAT.
    SC_OP_TOP_WORDS,
    // out = each row of `in` over its root mean square, times weight.
    SC_OP_RMS_NORM,
    // out = in * sigmoid(in) * other.
    SC_OP_GATE,
    // out = in, with rotary positions in its first `heads` heads. Row count[i] of `weight`
    // (SC_FLOAT, a head wide) has the cosines, then the sines, of row i's angles. Angle k turns
    // value k of a head's first half towards value k of its second.
    SC_OP_ROTATE,
    // out[count[i]] = in[i], unless count[i] is negative. The other rows of `out` stay as they are.
    // It may be SC_HALF.
    SC_OP_SCATTER,
    // As SC_OP_ATTEND, but `count` has an sc_sight for each row of `in`. `key` and `value` may have
    // fewer heads, each of which serves a run of query heads, and may be SC_HALF.
    SC_OP_ATTEND_CAUSAL,
    SC_OP_KINDS
} sc_op_kind;

// The keys that a query sees: the first `shared`, and then those from `first` up to but not
// including `end`. So texts that continue one prefix can go through together. As a row of SC_INDEX.
typedef struct {
    int32_t shared, first, end; // in ascending order
} sc_sight;

// How a square patch slides over a picture.
typedef struct {
    int in_width, in_height, out_width, out_height;
    int size, step, padding;
} sc_shape;

// `bias`, and `weight` where it is a vector, are SC_FLOAT. SC_OP_LINEAR may write SC_FLOAT.
typedef struct {
    sc_op_kind kind;
    sc_activation activation;
    sc_tensor out, in, other, key, value, weight, bias, count;
    // Optional, for operations that go row by row: one SC_INDEX, from 1 to the rows of `in`. Only
    // that many rows matter, and a backend may leave the results of the others unwritten.
    sc_tensor needed;
    sc_tensor workspace; // SC_BYTE, as much as the backend asked for
    sc_shape shape;
    int heads;
    float epsilon;
    bool reverse;
    bool coarse;       // attention may round its operands to 13 bits, as beside products in INT8
    bool fine;         // a product in INT8 quantises its inputs twice, as kernels/int8.h says
    bool stirred;      // or stirs them first, as that says too
    bool transient;    // only the next operation reads `out`, so a fused kernel need not write it
    bool starts_slice; // in a program that runs a slice at a time
    sc_filter filter;
    float gain[SC_CHANNELS], offset[SC_CHANNELS];
    int tile; // for checks: which of a GPU's kernels makes a product, from 1; 0 lets it choose
} sc_op;

// The multiply-adds that go into each value of a product or an attention; 0 for other operations.
static inline int sc_op_depth(const sc_op *op) {
    if (op->kind == SC_OP_ATTEND ||
        op->kind == SC_OP_ATTEND_CAUSAL) // once for the scores, and once to mix the values
        return 2 * op->key.rows;
    return op->kind == SC_OP_LINEAR || op->kind == SC_OP_CONVOLVE ? op->weight.cols : 0;
}
