// The layers that the networks share. Each loads its parameters and emits its operations.
#pragma once

#include "engine/graph/weights.h"

#define SC_NORM_EPSILON 1e-5f // PyTorch's default

typedef struct {
    sc_tensor pixels;
    int width, height;
} sc_map;

// How a network wants its pictures: each channel as (byte / 255 - mean) / deviation.
typedef struct {
    sc_filter filter;
    float mean[3], deviation[3];
} sc_picture_format;

// A program that reads a frame begins with this. The frame lies in scratch memory, so it must be
// loaded just before each run. Loading returns that copy.
sc_map sc_resize(sc_graph *graph, int width, int height, const sc_picture_format *format);
sc_tensor sc_load_frame(sc_graph *graph, sc_program program, const sc_frame *frame);

sc_map sc_convolve(sc_scope scope, const char *name, sc_map in, sc_layer layer);
sc_map sc_max_pool(sc_graph *graph, sc_map in, int size, int step);

sc_tensor sc_linear(sc_scope scope, const char *name, sc_tensor in, sc_layer layer);
// One product, whose columns are each layer's outputs in turn.
sc_tensor sc_stacked_linear(sc_scope scope, const sc_stacked *layers, sc_tensor in,
                            bool has_biases);
sc_tensor sc_norm(sc_scope scope, const char *name, sc_tensor in, float epsilon);
sc_tensor sc_add(sc_graph *graph, sc_tensor in, sc_tensor other); // `in` itself if no other
sc_tensor sc_copy(sc_graph *graph, sc_tensor into, sc_tensor in);
sc_tensor sc_gather(sc_graph *graph, sc_tensor table, sc_tensor rows);

// A tensor that is filled from left to right, in place of a concatenation.
typedef struct {
    sc_graph *graph;
    sc_tensor all;
    int filled;
} sc_joined;

sc_joined sc_join(sc_graph *graph, int rows, int cols);
sc_tensor sc_next_part(sc_joined *parts, int cols);

// The operands of multi-head attention, before their projections.
typedef struct {
    sc_tensor query, key, value; // without the last two, one product makes all three of the first
    sc_tensor count;             // how many keys there are, if that varies
    sc_tensor residual;          // added to the result
    int heads;
} sc_attention;

// Reads either PyTorch's stacked in_proj, or separate q_proj, k_proj and v_proj.
sc_tensor sc_attend(sc_scope scope, sc_attention operands);

// The transformer of DETR, which HMN's entity module borrows under other names: a norm after each
// residual, and positions added to queries and keys but never to values.
typedef struct {
    const char *self_norm, *cross_attention, *cross_norm, *widen, *narrow, *last_norm;
} sc_block_names;

typedef struct {
    sc_tensor values;
    sc_tensor positions, count; // both optional
} sc_sequence;

// Runs all of the scope's layers over `x`. A decoder also attends to `memory`.
sc_tensor sc_transformer(sc_scope scope, const sc_block_names *names, int heads, sc_sequence x,
                         const sc_sequence *memory);
