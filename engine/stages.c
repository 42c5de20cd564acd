// Running the networks: inputs go to the backend, a program runs, and results come back.
#include <float.h>

#include "engine/engine.h"
#include "kernels/half.h"
#include "kernels/host.h"

_Static_assert((int)SC_MAX_FRAME_SIDE == (int)SC_FRAME_SIDE, "the public limit is the kernels'");
_Static_assert((int)SC_MAX_THREADS == (int)SC_CPU_MAX_THREADS, "and so is this");

static bool record_effort(sc_engine *engine, sc_stage stage, double began) {
    engine->effort.runs[stage]++;
    engine->effort.seconds[stage] += sc_clock_seconds() - began;
    return true;
}

// Where activations are FP16, one that overflows usually ends as infinity or NaN. Not always:
// pooling and cuDNN's ReLU drop NaN, so the measured range in docs/jetson.md is the real guard.
static bool read_finite(sc_engine *engine, float *host, sc_tensor from, sc_error *error) {
    return sc_read_tensor(engine->graph, host, from, error) &&
           (sc_all_within(host, (size_t)from.rows * from.cols, FLT_MAX) ||
            SC_FAIL(error, "a backbone overflowed on this frame, on the %s backend",
                    engine->backend->name));
}

static void run_on(sc_engine *engine, sc_program program, const sc_frame *frame) {
    sc_load_frame(engine->graph, program, frame);
    sc_run_program(engine->graph, program);
}

bool sc_run_context(sc_engine *engine, float *feature, const sc_frame *frame, sc_error *error) {
    double began = sc_clock_seconds();
    run_on(engine, engine->context.siglip.program, frame);
    return read_finite(engine, feature, engine->context.siglip.feature, error) &&
           record_effort(engine, SC_CONTEXT_STAGE, began);
}

bool sc_run_motion(sc_engine *engine, float *grid, const sc_frame *now, const sc_frame *earlier,
                   sc_error *error) {
    run_on(engine, engine->context.motion.remember, earlier);
    run_on(engine, engine->context.motion.compare, now);
    return sc_read_tensor(engine->graph, grid, engine->context.motion.grid, error);
}

bool sc_run_detector(sc_engine *engine, const sc_frame *frame, sc_error *error) {
    const sc_detr *detr = sc_detr_for(&engine->detector, frame);
    double began = sc_clock_seconds();
    run_on(engine, detr->program, frame);
    return read_finite(engine, engine->queries.states, detr->states, error) &&
           read_finite(engine, engine->queries.logits, detr->logits, error) &&
           read_finite(engine, engine->queries.boxes, detr->boxes, error) &&
           record_effort(engine, SC_OBJECTS_STAGE, began);
}

bool sc_run_head(sc_engine *engine, sc_caption *caption, const sc_features *features,
                 const sc_observation *seen, sc_error *error) {
    double began = sc_clock_seconds();
    if (!engine->captioner.state)
        return SC_FAIL(error, "the engine was opened without a model");
    return sc_run_captioner(&engine->captioner, caption, features, seen, error) &&
           record_effort(engine, SC_HEAD_STAGE, began);
}

bool sc_caption_features(sc_engine *engine, sc_caption *caption, const sc_features *features,
                         sc_error *error) {
    return sc_run_head(engine, caption, features, NULL, error);
}
