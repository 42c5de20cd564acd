// DETR: a ResNet, a transformer over its last feature map, and a class and a box for each query.
#include <math.h>

#include "engine/vision/vision.h"

static const sc_picture_format FORMAT = {
    SC_BILINEAR, {0.485f, 0.456f, 0.406f}, {0.229f, 0.224f, 0.225f}};

static const sc_block_names NAMES = {
    .self_norm = "self_attn_layer_norm",
    .cross_attention = "encoder_attn",
    .cross_norm = "encoder_attn_layer_norm",
    .widen = "fc1",
    .narrow = "fc2",
    .last_norm = "final_layer_norm",
};

static sc_layer normed(const char *norm, int step, sc_activation activation) {
    return SC_WITH(.no_bias = true, .batch_norm = norm, .step = step, .activation = activation);
}

static sc_map bottleneck(sc_scope block, sc_map in, int step) {
    sc_map x = sc_convolve(block, "conv1", in, normed("bn1", 1, SC_RELU));
    x = sc_convolve(block, "conv2", x, normed("bn2", step, SC_RELU));
    if (sc_has(block, "downsample.0.weight"))
        in = sc_convolve(block, "downsample.0", in, normed("downsample.1", step, SC_IDENTITY));
    sc_layer last = normed("bn3", 1, SC_RELU);
    last.residual = in.pixels;
    return sc_convolve(block, "conv3", x, last);
}

static sc_map resnet(sc_scope scope, sc_map x) {
    scope.spends_residuals = true;
    x = sc_convolve(scope, "conv1", x, normed("bn1", 2, SC_RELU));
    x = sc_max_pool(scope.graph, x, 3, 2);
    for (int number = 1; number <= 4; number++) {
        sc_scope stage = sc_within(scope, "layer%d", number);
        for (int i = 0, depth = sc_count_modules(stage, "conv1.weight"); i < depth; i++) {
            sc_scope block = sc_within(stage, "%d", i);
            if (number == 1 && i == 0) // in INT8, it would add as much error as all the others
                block = sc_in_floats(block);
            x = bottleneck(block, x, number > 1 && i == 0 ? 2 : 1);
        }
    }
    return x;
}

// Sines and cosines of each pixel's row, and then of its column, at falling frequencies.
static sc_tensor positions(sc_scope scope, sc_map map) {
    int width = map.pixels.cols, half = width / 2;
    if (width % 4 != 0)
        sc_reject(scope, "the transformer's width, %d, is not a multiple of 4", width);
    char name[SC_MAX_NAME];
    snprintf(name, sizeof name, "positions %dx%d", map.width, map.height);
    float *values;
    sc_tensor table = sc_constant(scope.graph, name, SC_REAL, map.pixels.rows, width, &values);
    for (int pixel = 0; values && pixel < table.rows; pixel++)
        for (int i = 0; i < width; i += 2) {
            int row = pixel / map.width + 1, column = pixel % map.width + 1;
            double turn = i < half ? (double)row / map.height : (double)column / map.width;
            double angle = 2 * M_PI * turn / pow(10000, (double)(i % half) / half);
            values[pixel * width + i] = (float)sin(angle);
            values[pixel * width + i + 1] = (float)cos(angle);
        }
    sc_store(scope.graph, table, values);
    return table;
}

sc_detr sc_describe_detr(sc_scope file, int heads, int width, int height, const char *name) {
    sc_graph *graph = file.graph;
    sc_scope model = sc_within(file, "model"), decoder = sc_within(model, "decoder");
    sc_map map = sc_resize(graph, width, height, &FORMAT);
    map = resnet(sc_within(model, "backbone.conv_encoder.model"), map);
    map = sc_convolve(model, "input_projection", map, SC_WITH(0));

    sc_sequence memory = {map.pixels, .positions = positions(model, map)};
    memory.values = sc_transformer(sc_within(model, "encoder"), &NAMES, heads, memory, NULL);

    const char *table = "query_position_embeddings.weight";
    int count = sc_side(model, table, 0), cols = map.pixels.cols;
    sc_sequence queries = {.positions = sc_parameter(model, table, SC_REAL, count, cols)};
    queries.values = sc_state_tensor(graph, SC_REAL, count, cols); // stays zero
    sc_tensor x = sc_transformer(decoder, &NAMES, heads, queries, &memory);

    sc_detr detr = {.states = sc_keep(graph, sc_norm(decoder, "layernorm", x, SC_NORM_EPSILON))};
    file = sc_in_floats(file);
    int classes = sc_side(file, "class_labels_classifier.weight", 0);
    if (classes < 2)
        sc_reject(file, "the detector has no classes");
    detr.logits = sc_state_tensor(graph, SC_FLOAT, count, classes);
    detr.boxes = sc_state_tensor(graph, SC_FLOAT, count, 4);
    sc_linear(file, "class_labels_classifier", detr.states, SC_WITH(.into = detr.logits));
    sc_scope boxes = sc_within(file, "bbox_predictor.layers");
    x = sc_linear(boxes, "0", detr.states, SC_WITH(.activation = SC_RELU));
    x = sc_linear(boxes, "1", x, SC_WITH(.activation = SC_RELU));
    sc_linear(boxes, "2", x, SC_WITH(.activation = SC_SIGMOID, .into = detr.boxes));
    detr.program = sc_end_program(graph, name);
    return detr;
}
