#include "kernels/int8.h"

#include <math.h>
#include <string.h>

enum { SET = SC_RUN / 2, BALANCINGS = 3 };
enum { INT6_STEP = 4 }; // between codes that end in the same two bits

// The transform is its own inverse, but for a factor.
void sc_stir_weights(float *weights, size_t count) {
    for (float *end = weights + count; weights < end; weights += SC_LARGEST_GROUP) {
        float stirred[SC_LARGEST_GROUP];
        sc_stir(stirred, weights);
        for (int i = 0; i < SC_LARGEST_GROUP; i++)
            weights[i] = stirred[i] * SC_STIRRED_LINE / SC_LARGEST_GROUP;
    }
}

static float larger(float a, float b) {
    return a > b ? a : b;
}

// Leaves room for rounding to add `slack` to each code.
static float least_scale(const float *weights, int count, int slack) {
    int top_weight = INT8_MAX - slack;
    int top_sum = INT16_MAX / SC_TOP_CODE - SET * slack; // of a set's codes of one sign
    float largest = 0, largest_sum = 0;
    for (const float *run = weights; run < weights + count; run += SC_RUN) {
        float sums[SC_QUAD] = {0}, sizes[SC_QUAD] = {0};
        for (int i = 0; i < SC_RUN; i++) {
            sums[i % SC_QUAD] += run[i];
            sizes[i % SC_QUAD] += fabsf(run[i]);
            largest = larger(largest, fabsf(run[i]));
        }
        for (int i = 0; i < SC_QUAD; i += 2) // the greater of the positive and negative parts
            largest_sum =
                larger(largest_sum, (sizes[i] + sizes[i + 1] + fabsf(sums[i] + sums[i + 1])) / 2);
    }
    return larger(larger(largest / (float)top_weight, largest_sum / (float)top_sum), 1e-30f);
}

// The point at which codes round up moves until their errors cancel. Otherwise the inputs' mean,
// which after a ReLU is large, would turn the sum of those errors into a bias.
static float quantise_to_int8(int8_t *restrict codes, const float *restrict from, int count) {
    enum { ONE = 1 << 12 }; // in fixed point, the loops below vectorise
    float scale = least_scale(from, count, 1), gain = ONE / scale;
    int32_t exact[SC_LARGEST_GROUP], nudge = ONE / 2;
    for (int i = 0; i < count; i++)
        exact[i] = (int32_t)(from[i] * gain);
    for (int pass = 0; pass < BALANCINGS; pass++) {
        int32_t shortfall = 0;
        for (int i = 0; i < count; i++)
            shortfall += exact[i] - ((exact[i] + nudge) & -ONE);
        nudge += shortfall / count;
        nudge = nudge < ONE / 4 ? ONE / 4 : nudge > 3 * ONE / 4 ? 3 * ONE / 4 : nudge;
    }
    for (int i = 0; i < count; i++)
        codes[i] = (int8_t)(((exact[i] + nudge) & -ONE) / ONE);
    return scale;
}

static float round_up_to_upper_half(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + UINT16_MAX) >> 16 << 16;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static int8_t nearest_ending_in(int ending, float exact) {
    enum { LIFT = 64 }; // steps, since a conversion rounds down only what is positive
    int steps = (int)((exact - (float)ending) / INT6_STEP + LIFT + 0.5f) - LIFT;
    return (int8_t)(steps * INT6_STEP + ending);
}

static float quantise_to_int6(int8_t *restrict codes, const float *restrict from, int count) {
    float scale = round_up_to_upper_half(least_scale(from, count, INT6_STEP / 2)), gain = 1 / scale;
    for (int run = 0; run < count; run += SC_RUN)
        for (int i = run; i < run + SC_QUAD; i++) {
            int last = i + SC_STORED_QUADS * SC_QUAD;
            uint8_t bits = (uint8_t)(codes[last] = nearest_ending_in(0, from[last] * gain));
            for (int at = i, shift = 6; at < last; at += SC_QUAD, shift -= 2)
                codes[at] = nearest_ending_in(bits >> shift & 3, from[at] * gain);
        }
    return scale;
}

float sc_quantise_weights(int8_t *codes, const float *from, int count, sc_type type) {
    return (type == SC_INT6_WEIGHTS ? quantise_to_int6 : quantise_to_int8)(codes, from, count);
}
