// The reference backend, which users call "twin": every operation in plain C. It is slow, short,
// and the definition of what is right.
#pragma once

#include "kernels/backend.h"

sc_backend *sc_reference_open(void);

// Weights are rows of floats that were rounded to FP16. The LSTM and causal attention need a
// workspace.
void sc_reference_run(const sc_op *op);
void sc_reference_resize(const sc_op *op);
void sc_reference_motion(const sc_op *op);
void sc_reference_convolve(const sc_op *op);
void sc_reference_max_pool(const sc_op *op);

// A product in INT8 is the usual one, of operands that were quantised and restored. The inputs
// go to the workspace.
void sc_reference_round_weights(sc_tensor to, const float *from, size_t stride);
sc_tensor sc_reference_round_inputs(const sc_op *op);

float sc_reference_activate(sc_activation activation, float x);

// The weights with which source pixels `first` onwards make pixel `index` of a resized line, as
// Pillow chooses them. Returns how many there are: sc_most_taps(from, to) at most.
int sc_resize_taps(float *weights, int *first, int index, int from, int to, sc_filter filter);
int sc_most_taps(int from, int to);
