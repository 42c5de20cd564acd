// Parameters: tensors of a file, checked against what a network expects, and loaded as constants.
#pragma once

#include "engine/base/safetensors.h"
#include "engine/graph/graph.h"

// A module of a file, such as "encoder.layers.3". Names below are relative to it.
typedef struct {
    sc_graph *graph;
    sc_safetensors *file;
    char prefix[SC_MAX_NAME];
    bool int8;             // whether those of its layers that can be in INT8 are
    bool fine, stirred;    // its products in INT8 are, as sc_op says
    bool spends_residuals; // nothing reads one after its product, which may so overwrite it
} sc_scope;

sc_scope sc_within(sc_scope scope, const char *format, ...) __attribute__((format(printf, 2, 3)));
sc_scope sc_in_floats(sc_scope scope);
sc_type sc_weights_type(sc_scope scope, int channels, int taps); // of a layer over so many pixels
bool sc_is_stirred(sc_scope scope, sc_tensor weight);
void sc_reject(sc_scope scope, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool sc_has(sc_scope scope, const char *name);
int sc_side(sc_scope scope, const char *name, int axis); // the length of one dimension
int sc_count_modules(sc_scope scope, const char *probe); // how many of "0", "1"... have `probe`

void sc_ignore(sc_scope scope, const char *name);
void sc_reject_leftovers(sc_scope scope); // a tensor that nothing used means a different network

// A parameter of shape [rows, cols], give or take leading dimensions of 1.
sc_tensor sc_parameter(sc_scope scope, const char *name, sc_type type, int rows, int cols);

// How a linear layer or a convolution differs from the plainest one.
typedef struct {
    int width; // of the output; else that of `into`, `residual` or the file
    sc_activation activation;
    sc_tensor residual;     // added before the activation
    sc_tensor into;         // where the output goes, such as some columns of a wider tensor
    int part, parts;        // which of several equal layers that are stacked in one tensor
    bool no_bias;           // it has none in the file
    const char *batch_norm; // a module that follows it, to be folded in
    int step;               // of a convolution; 1
    bool unpadded;          // else it is padded by half its patch
} sc_layer;

#define SC_WITH(...) ((sc_layer){__VA_ARGS__})

typedef struct {
    sc_tensor weight, bias;
} sc_weights;

// A layer's parameters are NAME.weight and NAME.bias; where NAME has a '*', that stands for either
// word instead. A convolution's `inputs` are channels, and its `patch` has a side; else that is 0.
sc_weights sc_load_layer(sc_scope scope, const char *name, int inputs, int patch, sc_layer source);

// One of several linear layers that read the same input.
typedef struct {
    const char *name;
    int width;
} sc_stacked;

// Their parameters as one layer's. An empty one ends the list.
sc_weights sc_load_stacked(sc_scope scope, const sc_stacked *layers, int inputs, bool has_biases);
