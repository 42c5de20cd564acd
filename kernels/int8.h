// How products are quantised to INT8, for every backend that has it. docs/performance.md gives the
// reasons.
//
// A row of inputs is cut into groups. In each, an input is low + step * code and a weight is
// scale * code, so a group's product is a sum of whole numbers, which every processor gets alike.
// A `fine` product makes a second pass over each group, with the codes of what the first rounded
// off. A `stirred` one first spreads each input over 16 places of its group, so that a few large
// ones do not set the step for all. Its weights have been stirred to match.
#pragma once

#include "kernels/ops.h"

enum {
    SC_LEAST_GROUP = 64,
    SC_LARGEST_GROUP = 256,
    SC_MOST_TAPS = 16,
    SC_TOP_CODE = 127, // of an input; the lowest is 0
    SC_QUAD = 4,       // inputs that one lane of a vector multiplies at once
    SC_RUN = 16,       // inputs whose products, taken as two alternate sets of pairs, fit 16 bits
    SC_STIRRED_LINE = 16,
};

// The size of a group, in a layer whose rows of weights are this long.
static inline int sc_group_size(int inputs) {
    return inputs % SC_LARGEST_GROUP ? inputs & -inputs : SC_LARGEST_GROUP;
}

// Whether a layer over `taps` pixels can be in INT8: no group may straddle two of them.
static inline bool sc_suits_int8(int channels, int taps) {
    int size = sc_group_size(channels * taps);
    return size >= SC_LEAST_GROUP && channels % size == 0 && taps <= SC_MOST_TAPS;
}

static inline int sc_int8_passes(const sc_op *op) {
    return op->fine ? 2 : 1;
}

// Among fewer than 16 places, stirring gains nothing.
static inline bool sc_suits_stirring(int inputs) {
    return sc_group_size(inputs) == SC_LARGEST_GROUP;
}

// If GCC unrolls a whole line, it leaves it in scalars on Arm.
static inline void sc_stir_once(float *restrict to, const float *restrict from) {
    enum { HALF = SC_LARGEST_GROUP / 2 };
    _Pragma("GCC unroll 8") for (int line = 0; line < HALF; line += SC_STIRRED_LINE) {
        _Pragma("GCC unroll 4") for (int i = line; i < line + SC_STIRRED_LINE; i++) {
            to[line + i] = from[i] + from[HALF + i];
            to[line + i + SC_STIRRED_LINE] = from[i] - from[HALF + i];
        }
    }
}

// The Hadamard transform down each column of a group, which is taken as 16 lines.
static inline void sc_stir(float *restrict to, const float *restrict from) {
    _Alignas(64) float between[SC_LARGEST_GROUP];
    sc_stir_once(between, from);
    sc_stir_once(to, between);
    sc_stir_once(between, to);
    sc_stir_once(to, between);
}

// Makes weights give the same products with stirred inputs.
void sc_stir_weights(float *weights, size_t count);

typedef struct {
    float low, step;
    uint8_t codes[];
} sc_quantised_inputs;

// Quantises a group of inputs, which lie from `low` to `high`.
static inline void sc_quantise_inputs(sc_quantised_inputs *restrict to, const float *restrict from,
                                      int count, float low, float high) {
    to->low = low;
    to->step = (high - low) / SC_TOP_CODE;
    float gain = to->step > 1e-30f ? 1 / to->step : 0, origin = low - to->step / 2;
    for (int i = 0; i < count; i++)
        to->codes[i] = (uint8_t)(int)((from[i] - origin) * gain);
}

// What that rounded off, which lies within half a step of zero.
static inline void sc_quantise_rest(sc_quantised_inputs *restrict to, const float *restrict from,
                                    int count, const sc_quantised_inputs *restrict first) {
    float rest[SC_LARGEST_GROUP], limit = first->step / 2;
    for (int i = 0; i < count; i++) {
        float off = from[i] - (first->low + first->step * (float)first->codes[i]);
        rest[i] = off < -limit ? -limit : off > limit ? limit : off;
    }
    sc_quantise_inputs(to, rest, count, -limit, limit);
}

// Quantises a group of weights, and returns its scale.
float sc_quantise_weights(int8_t *codes, const float *from, int count);
