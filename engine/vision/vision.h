// The networks that turn pixels into features, each described once for every backend. Their sizes
// come from their files.
#pragma once

#include "engine/base/origin.h"
#include "engine/graph/network.h"

typedef struct {
    sc_program program;
    sc_tensor feature; // one row
} sc_siglip;

sc_siglip sc_describe_siglip(sc_scope file, int heads);

// Its layers without the pooling head, which the look uses too. With a `side` of 0, the picture
// is as large as its patches.
sc_map sc_siglip_patches(sc_scope tower, int side, sc_filter filter, int heads);

typedef struct {
    sc_program program;
    sc_tensor states, logits, boxes; // a row for each query; the last logit is "no object"
} sc_detr;

sc_detr sc_describe_detr(sc_scope file, int heads, int width, int height,
                         const char *name); // of its program

typedef struct {
    sc_program remember, compare; // run on the earlier frame, and then on the present one
    sc_tensor grid;
} sc_motion;

sc_motion sc_describe_motion(sc_graph *graph);

// The two backbones, as an engine holds them. Each has a file in the folder that `fetch` fills.
typedef struct {
    sc_network network;
    sc_siglip siglip;
    sc_motion motion;
} sc_context_backbone;

enum { SC_LANDSCAPE, SC_PORTRAIT, SC_ORIENTATIONS };

typedef struct {
    sc_network network;
    sc_detr detr[SC_ORIENTATIONS]; // one set of weights
} sc_detector;

static inline const sc_detr *sc_detr_for(const sc_detector *detector, const sc_frame *frame) {
    return &detector->detr[frame->height > frame->width ? SC_PORTRAIT : SC_LANDSCAPE];
}

// Each records in `origin` what its features are made with.
bool sc_open_context(sc_context_backbone *context, const char *folder, sc_origin *origin,
                     sc_error *error);
bool sc_open_detector(sc_detector *detector, const char *folder, sc_origin *origin,
                      sc_error *error);
