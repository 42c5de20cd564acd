// The backbones' files: their names, and the settings in their metadata.
#include <stdlib.h>
#include <string.h>

#include "engine/vision/vision.h"

static const char ADVICE[] = "run `scenecap fetch` to get or repair the backbones";

static int setting(sc_scope file, const char *key, const char *text) {
    long value = text ? strtol(text, NULL, 10) : 0;
    if (value >= 1 && value <= SC_MAX_FRAME_SIDE)
        return (int)value;
    sc_reject(file, "its metadata has no usable \"%s\"", key);
    return 1;
}

static int heads(sc_scope file) {
    return setting(file, "heads", sc_safetensors_metadata(file.file, "heads"));
}

// The default is chosen by recall against cost: see docs/networks.md.
static const char *detector_size(const sc_safetensors *file) {
    const char *size = sc_safetensors_metadata(file, "size");
    return size ? size : "544x384";
}

static void describe_context(sc_network *network, sc_scope file) {
    sc_context_backbone *context = (sc_context_backbone *)network;
    context->siglip = sc_describe_siglip(file, heads(file));
    context->motion = sc_describe_motion(file.graph);
}

static void describe_detector(sc_network *network, sc_scope file) {
    sc_detr *detr = ((sc_detector *)network)->detr;
    const char *size = detector_size(file.file), *by = strchr(size, 'x');
    int width = setting(file, "size", size), height = setting(file, "size", by ? by + 1 : NULL);
    detr[SC_LANDSCAPE] = sc_describe_detr(file, heads(file), width, height, "objects");
    detr[SC_PORTRAIT] = sc_describe_detr(file, heads(file), height, width, NULL);
}

bool sc_open_context(sc_context_backbone *context, const char *folder, sc_origin *origin,
                     sc_error *error) {
    context->network = (sc_network){describe_context, .advice = ADVICE, .is_backbone = true};
    if (!sc_open_weights(&context->network, folder, SC_CONTEXT_FILE, error))
        return false;
    sc_origin_set(origin, SC_BY_CONTEXT, sc_safetensors_metadata(context->network.file, "source"));
    return true;
}

bool sc_open_detector(sc_detector *detector, const char *folder, sc_origin *origin,
                      sc_error *error) {
    sc_network *network = &detector->network;
    *network = (sc_network){describe_detector, .advice = ADVICE, .is_backbone = true};
    if (!sc_open_weights(network, folder, SC_DETECTOR_FILE, error))
        return false;
    sc_origin_set(origin, SC_BY_DETECTOR, sc_safetensors_metadata(network->file, "source"));
    sc_origin_set(origin, SC_BY_DETECTOR_SIZE, detector_size(network->file));
    return true;
}
