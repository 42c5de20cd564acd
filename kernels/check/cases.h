// A builder for each operation, and the meaning of its case's numbers. Those left out are zero.
#pragma once

#include "kernels/check/harness.h"

// clang-format off
#define SC_CASE(name, ...) {#name, sc_build_##name, {__VA_ARGS__}, 0}
#define SC_SOME(needed, name, ...) {#name, sc_build_##name, {__VA_ARGS__}, needed}
// clang-format on

// A product's extras.
enum {
    SC_NO_BIAS = 1,
    SC_RESIDUAL = 2,
    SC_REPEATED = 4,
    SC_TO_FLOAT = 8,
    SC_INT8 = 16,
    SC_FINE = 32,
    SC_STIRRED = 64,
    SC_IN_PLACE = 128 // with a residual
};
enum { SC_ALL = -1 }; // a count

// A shape is five numbers: width, height, patch, step and padding.
sc_op_builder sc_build_linear;    // rows, outputs, inputs, activation, extras, tile
sc_op_builder sc_build_convolve;  // a shape, channels, outputs, activation, extras, tile
sc_op_builder sc_build_max_pool;  // a shape, channels
sc_op_builder sc_build_resize;    // width, height, pixel size, new width, new height, filter
sc_op_builder sc_build_motion;    // none
sc_op_builder sc_build_norm;      // rows, width
sc_op_builder sc_build_add;       // rows, width, whether there is another operand
sc_op_builder sc_build_attend;    // queries, keys, count, heads, head width, spread, coarse
sc_op_builder sc_build_additive;  // queries, keys, count, key width, value width
sc_op_builder sc_build_lstm_step; // rows, width, spread
sc_op_builder sc_build_lstm;      // rows, count, width, reverse
sc_op_builder sc_build_max_rows;  // rows, count, width
sc_op_builder sc_build_gather;    // width, then five of five rows, and whether they are halves
sc_op_builder sc_build_top_words; // rows, words, choices, spread
sc_op_builder sc_build_rms_norm;  // rows, width, spread
sc_op_builder sc_build_gate;      // rows, width, spread
sc_op_builder sc_build_rotate;    // rows, heads, head width, columns after those
sc_op_builder sc_build_scatter;   // rows, width, rows of the output

// The runs of a decoding step that a backend may fuse: an RMS norm, a product, and then a gate, or
// a rotation and perhaps a scatter. Both start with rows and inputs.
enum { SC_KEEP_NORM = 1, SC_KEEP_PRODUCT = 2, SC_REUSE_INPUT = 4 }; // each rules out fusing
sc_op_builder sc_build_to_gate;                                     // outputs, any of those
sc_op_builder sc_build_to_heads; // heads, head width, columns after those, columns to scatter

// Causal attention. Both start with heads, key heads, head width and spread.
sc_op_builder sc_build_texts;  // prefix, texts, earlier tokens of each, new ones, rows of padding
sc_op_builder sc_build_sights; // queries, keys; each query has a random sight
