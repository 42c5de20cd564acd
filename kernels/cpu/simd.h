// The inner loops. simd.c is compiled once for each instruction set, into one of these tables.
#pragma once

#include "kernels/ops.h"

typedef struct {
    int first, end;
} sc_interval;

// out = activation(rows * panel + [bias] + [addend]), small enough to be summed in registers.
typedef struct {
    const float *rows; // [height, depth]
    const void *panel; // [depth, tile_width], in FP16 if `half`, else in floats
    bool half;
    int height, width, depth;
    // In INT8, instead of `rows`: for each row, `taps` quantised pixels of `depth` inputs.
    const char *const *pixels;
    int taps, group, passes;
    const float *bias, *addend;
    float *out;
    size_t rows_stride, addend_stride, out_stride;
    sc_activation activation;
    const char *ahead; // weights needed soon: `ahead_step` bytes are prefetched for each input
    size_t ahead_step;
} sc_tile;

typedef struct {
    const char *name;
    int tile_height, tile_width;
    bool has_fast_int8;
    void (*tile)(const sc_tile *tile);
    void (*int8_tile)(const sc_tile *tile);
    // As an sc_quantised_inputs for each pass over each group.
    void (*quantise_row)(char *to, const float *row, const sc_op *op);
    void (*widen)(float *to, const uint16_t *panel, int depth);
    // For some of the queries that use one head of keys: those of all its query heads, row by row.
    void (*attend)(const sc_op *op, int key_head, sc_interval queries, float *scratch);
    size_t (*attend_scratch)(const sc_op *op, int queries); // in floats
    void (*softmax)(float *x, int count);                   // in place
    float (*log_sum_exp)(const float *x, int count);
    void (*norm)(float *out, const float *in, const float *weight, const float *bias, int count,
                 float epsilon);
    void (*rms_norm)(float *out, const float *in, const float *weight, int count, float epsilon);
    void (*gate)(float *out, const float *in, const float *other, int count);
    void (*rotate)(float *out, const float *in, const float *angles, int half); // one head
    float (*additive_score)(const float *query, const float *key, const float *weight, int count);
    void (*lstm_cell)(float *state, const float *gates, const float *cell, int width);
    void (*dot_rows)(float *dots, const float *x, sc_tensor rows, float scale); // x with each row
    void (*add_rows)(float *sum, const float *weights, sc_tensor rows); // each times its weight
    void (*add_scaled_bytes)(float *sum, const uint8_t *x, float scale, int count);
    float (*multiply_in_registers)(int rounds); // a tile's multiply-adds for each, with no loads
    void (*keep_larger)(float *largest, const float *x, int count);
} sc_simd;

extern const sc_simd sc_simd_vnni, sc_simd_avx512, sc_simd_avx2, sc_simd_dotprod, sc_simd_neon,
    sc_simd_generic;
