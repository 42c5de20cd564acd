// Motion: two frames shrunk to thumbnails, and matched cell by cell. It has no weights.
#include "engine/vision/vision.h"

static sc_tensor thumbnail(sc_graph *graph) {
    static const sc_picture_format format = {SC_BILINEAR, {0.5f, 0.5f, 0.5f}, {0.5f, 0.5f, 0.5f}};
    return sc_resize(graph, SC_MOTION_SIDE, SC_MOTION_SIDE, &format).pixels;
}

sc_motion sc_describe_motion(sc_graph *graph) {
    sc_motion motion = {.grid = sc_state_tensor(graph, SC_REAL, 1, SC_MOTION_VALUES)};
    sc_tensor earlier = sc_keep(graph, thumbnail(graph));
    motion.remember = sc_end_program(graph, NULL);
    sc_tensor now = thumbnail(graph);
    sc_emit(graph, (sc_op){SC_OP_MOTION, .out = motion.grid, .in = now, .other = earlier});
    motion.compare = sc_end_program(graph, NULL);
    return motion;
}
