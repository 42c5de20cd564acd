// SigLIP's vision tower: patches, a transformer with norms before each block, and a learned probe
// that pools the patches into one feature by attention.
#include <math.h>

#include "engine/vision/vision.h"

static const float EPSILON = 1e-6f;

static sc_map embed(sc_scope scope, int side, sc_filter filter) {
    const sc_picture_format format = {filter, {0.5f, 0.5f, 0.5f}, {0.5f, 0.5f, 0.5f}};
    int width = sc_side(scope, "patch_embedding.weight", 0);
    int patch = sc_side(scope, "patch_embedding.weight", 2);
    int across = (int)sqrt(sc_side(scope, "position_embedding.weight", 0));
    sc_tensor positions =
        sc_parameter(scope, "position_embedding.weight", SC_REAL, across * across, width);
    side = side ? side : across * patch;
    return sc_convolve(scope, "patch_embedding", sc_resize(scope.graph, side, side, &format),
                       SC_WITH(.step = patch, .unpadded = true, .residual = positions));
}

static sc_tensor feed_forward(sc_scope scope, const char *norm, sc_tensor x) {
    sc_tensor normal = sc_norm(scope, norm, x, EPSILON);
    sc_tensor wide = sc_linear(scope, "mlp.fc1", normal, SC_WITH(.activation = SC_GELU));
    return sc_linear(scope, "mlp.fc2", wide, SC_WITH(.residual = x));
}

sc_map sc_siglip_patches(sc_scope tower, int side, sc_filter filter, int heads) {
    sc_scope layers = sc_within(tower, "encoder.layers");
    sc_map patches = embed(sc_within(tower, "embeddings"), side, filter);
    sc_tensor x = patches.pixels;
    layers.spends_residuals = true;
    for (int i = 0, depth = sc_count_modules(layers, "mlp.fc1.weight"); i < depth; i++) {
        sc_scope block = sc_within(layers, "%d", i);
        sc_tensor normal = sc_norm(block, "layer_norm1", x, EPSILON);
        x = sc_attend(sc_within(block, "self_attn"),
                      (sc_attention){normal, .residual = x, .heads = heads});
        // Unless it is stirred, the first would add most of INT8's error in a smooth picture.
        x = feed_forward(i == 0 && !tower.stirred ? sc_in_floats(block) : block, "layer_norm2", x);
    }
    patches.pixels = sc_norm(tower, "post_layernorm", x, EPSILON);
    return patches;
}

sc_siglip sc_describe_siglip(sc_scope file, int heads) {
    file.stirred = true;
    sc_scope tower = sc_within(file, "vision_model"), head = sc_within(tower, "head");
    sc_tensor x = sc_siglip_patches(tower, 0, SC_BICUBIC, heads).pixels;
    sc_tensor probe = sc_parameter(head, "probe", SC_REAL, 1, x.cols);
    x = sc_attend(sc_within(head, "attention"), (sc_attention){probe, x, x, .heads = heads});
    x = sc_keep(file.graph, feed_forward(head, "layernorm", x));
    return (sc_siglip){sc_end_program(file.graph, "context"), x};
}
