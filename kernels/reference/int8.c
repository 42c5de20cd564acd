#include "kernels/int8.h"

#include <math.h>

#include "kernels/host.h"
#include "kernels/reference/reference.h"

void sc_reference_round_weights(sc_tensor to, const float *from, size_t stride) {
    int group = sc_group_size(to.cols);
    for (int row = 0; row < to.rows; row++)
        for (int first = 0; first < to.cols; first += group) {
            int8_t codes[SC_LARGEST_GROUP];
            float scale = sc_quantise_weights(codes, from + row * stride + first, group);
            for (int i = 0; i < group; i++)
                sc_row(to, row)[first + i] = scale * (float)codes[i];
        }
}

static void round_group(float *to, const float *from, int count, const sc_op *op) {
    float stirred[SC_LARGEST_GROUP];
    if (op->stirred) {
        sc_stir(stirred, from);
        from = stirred;
    }
    float low = INFINITY, high = -INFINITY;
    for (int i = 0; i < count; i++) {
        low = fminf(low, from[i]);
        high = fmaxf(high, from[i]);
    }
    union {
        sc_quantised_inputs quantised;
        char room[sizeof(sc_quantised_inputs) + SC_LARGEST_GROUP];
    } group, rest;
    sc_quantise_inputs(&group.quantised, from, count, low, high);
    for (int i = 0; i < count; i++)
        to[i] = low + group.quantised.step * (float)group.quantised.codes[i];
    if (!op->fine)
        return;
    sc_quantise_rest(&rest.quantised, from, count, &group.quantised);
    for (int i = 0; i < count; i++)
        to[i] += rest.quantised.low + rest.quantised.step * (float)rest.quantised.codes[i];
}

sc_tensor sc_reference_round_inputs(const sc_op *op) {
    sc_tensor rounded = op->in;
    rounded.data = op->workspace.data;
    rounded.stride = rounded.cols;
    int group = sc_group_size(op->weight.cols);
    for (int row = 0; row < rounded.rows; row++)
        for (int first = 0; first < rounded.cols; first += group)
            round_group(sc_row(rounded, row) + first, sc_row(op->in, row) + first, group, op);
    return rounded;
}
