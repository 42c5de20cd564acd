#include "kernels/int8.h"

#include <math.h>

enum {
    TOP_WEIGHT = 126, // rounding may add one
    SET = SC_RUN / 2,
    TOP_SUM = INT16_MAX / SC_TOP_CODE - SET, // of a set's codes of one sign, before rounding
    BALANCINGS = 3,
};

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

static float least_scale(const float *weights, int count) {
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
    return larger(larger(largest / TOP_WEIGHT, largest_sum / TOP_SUM), 1e-30f);
}

// The point at which codes round up moves until their errors cancel. Otherwise the inputs' mean,
// which after a ReLU is large, would turn the sum of those errors into a bias.
float sc_quantise_weights(int8_t *restrict codes, const float *restrict from, int count) {
    enum { ONE = 1 << 12 }; // in fixed point, the loops below vectorise
    float scale = least_scale(from, count), gain = ONE / scale;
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
