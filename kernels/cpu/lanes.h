// Arithmetic on one vector of floats, for simd.c.
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/cpu/vector.h"
#include "kernels/ops.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { TILE_WIDTH = TILE_VECTORS * LANES, LINE = 16 }; // the second is a cache line's floats
enum { ROWS_AHEAD = 12 }; // to prefetch, of rows too far apart for the processor to foresee
typedef uint32_t lane_bits __attribute__((vector_size(sizeof(vector))));
typedef int32_t wholes __attribute__((vector_size(sizeof(vector))));

static const float ROUNDER = 0x1.8p23f; // adding it leaves the nearest integer in the low bits

INLINE vector splat(float x) {
    return x - (vector){0};
}

// Of the `left` floats at `from`, as many as fit; lanes beyond them hold `filler`.
INLINE vector load_or(const float *from, int left, float filler) {
    vector x;
    if (__builtin_expect(left >= LANES, 1)) {
        memcpy(&x, from, sizeof x);
        return x;
    }
    float lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = i < left ? from[i] : filler;
    memcpy(&x, lanes, sizeof x);
    return x;
}

INLINE vector load(const float *from, int left) {
    return load_or(from, left, 0);
}

// The same, from `index` on, of values that may be halves.
INLINE vector load_either(const void *from, size_t index, int left, bool is_half) {
    if (!is_half)
        return load((const float *)from + index, left);
    if (__builtin_expect(left >= LANES, 1))
        return WIDEN((const uint16_t *)from + index);
    uint16_t lanes[LANES] = {0};
    memcpy(lanes, (const uint16_t *)from + index, left * sizeof *lanes);
    return WIDEN(lanes);
}

// Reads a vector of a tensor's row, and prefetches what is ROWS_AHEAD below it.
INLINE vector load_in_column(sc_tensor of, size_t row, int col, int left) {
    bool is_half = of.type == SC_HALF;
    size_t index = row * of.stride + col, size = is_half ? sizeof(uint16_t) : sizeof(float);
    __builtin_prefetch((const char *)of.data + (index + (size_t)ROWS_AHEAD * of.stride) * size);
    return load_either(of.data, index, left, is_half);
}

INLINE void store(float *to, vector x, int left) {
    if (__builtin_expect(left >= LANES, 1)) {
        memcpy(to, &x, sizeof x);
        return;
    }
    float lanes[LANES];
    memcpy(lanes, &x, sizeof x);
    memcpy(to, lanes, left * sizeof *to);
}

INLINE vector choose(wholes condition, vector yes, vector no) {
    return (vector)((condition & (wholes)yes) | (~condition & (wholes)no));
}

INLINE vector magnitude(vector x) {
    return (vector)((wholes)x & INT32_MAX);
}

#ifdef ADD_PAIRS
enum { HAS_PAIRED_PRODUCTS = true };

INLINE wholes add_pairs(wholes sum, wholes a, vector b) {
    sum = (wholes)ADD_PAIRS(sum, a, b);
    __asm__("" : "+v"(sum)); // or the compiler puts sums off, and runs out of registers
    return sum;
}
#else
enum { HAS_PAIRED_PRODUCTS = false };
#define add_pairs(sum, a, b) (sum)
#endif

// Each round interleaves the first half of the rows with the second.
static void transpose(vector square[LANES]) {
    UNROLLED for (int round = 1; round < LANES; round *= 2) {
        vector next[LANES];
        UNROLLED for (size_t i = 0; i < LANES / 2; i++)
            INTERLEAVE(next + 2 * i, square[i], square[i + LANES / 2]);
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = next[i];
    }
}

INLINE vector swap_lanes(vector x, int distance) {
    vector swapped;
    UNROLLED for (int i = 0; i < LANES; i++) swapped[i] = x[i ^ distance];
    return swapped;
}

INLINE float largest_lane(vector x) {
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) x = LARGER(x, swap_lanes(x, half));
    return x[0];
}

INLINE float sum_lanes(vector x) {
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) x += swap_lanes(x, half);
    return x[0];
}

// e^x = 2^n * e^r, with r so small that six terms of the series do. The clamp keeps results, and
// their products, clear of the slow subnormal range. A NaN stays one.
INLINE vector exponential(vector x) {
    x = -LARGER(splat(-60), -LARGER(splat(-60), x));
    vector n = x * (float)M_LOG2E + ROUNDER;
    vector r = x - (n - ROUNDER) * (float)M_LN2;
    vector series = ((((r * (1.f / 720) + 1.f / 120) * r + 1.f / 24) * r + 1.f / 6) * r + 0.5f);
    return ((series * r + 1) * r + 1) * (vector)(((lane_bits)n + 127) << 23);
}

// gain * 2^x for x up to 0, in the same way. The polynomials have the least relative error of their
// degrees that gives 1 for 0: 1e-4 if `coarse`, and else 1e-7.
INLINE vector power_of_two(vector x, float gain, bool coarse) {
    static const float FINE[] = {0.0013264727f, 0.0096715123f, 0.055507337f,
                                 0.24022242f,   0.69314698f,   1},
                       COARSE[] = {0.055008912f, 0.24221097f, 0.69328293f, 1};
    const float *terms = coarse ? COARSE : FINE, rounder = ROUNDER + 127; // the exponent's bias
    x = LARGER(splat(-60), x);
    vector n = x + rounder, r = x - (n - rounder), series = splat(gain * terms[0]);
    int count = coarse ? 4 : 6;
    UNROLLED for (int i = 1; i < count; i++) series = series * r + gain * terms[i];
    return series * (vector)((lane_bits)n << 23);
}

INLINE vector sigmoid(vector x) {
    return 1 / (1 + exponential(-x));
}

INLINE vector hyperbolic_tangent(vector x) {
    return 2 * sigmoid(2 * x) - 1;
}

INLINE vector activate(sc_activation activation, vector x) {
    switch (activation) {
    case SC_RELU:
        return LARGER(splat(0), x);
    case SC_GELU: // (1 + tanh u) / 2 is sigmoid 2u
        return x * sigmoid(x * (1.5957691f + 0.07135481f * x * x));
    case SC_SIGMOID:
        return sigmoid(x);
    default:
        return x;
    }
}
