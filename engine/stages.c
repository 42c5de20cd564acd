// Running the networks: inputs go to the backend, a program runs, and results come back.
#include <float.h>
#include <string.h>
#include <time.h>

#include "engine/engine.h"
#include "kernels/half.h"

_Static_assert((int)SC_MAX_FRAME_SIDE == (int)SC_FRAME_SIDE, "the public limit is the kernels'");

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool tally(sc_engine *engine, sc_stage stage, double began) {
    engine->effort.runs[stage]++;
    engine->effort.seconds[stage] += now() - began;
    return true;
}

void sc_write_out(sc_engine *engine, sc_tensor to, const void *host) {
    engine->backend->write(engine->backend, to, host, to.cols);
}

static void run(sc_engine *engine, sc_program program) {
    engine->backend->run(engine->backend, program);
}

bool sc_read_back(sc_engine *engine, void *host, sc_tensor from, sc_error *error) {
    const char *failure = engine->backend->read(engine->backend, host, from);
    return !failure || SC_FAIL(error, "the %s backend failed: %s", engine->backend->name, failure);
}

// Where activations are FP16, one that overflows usually ends as infinity or NaN. Not always:
// pooling and cuDNN's ReLU drop NaN, so the measured range in docs/jetson.md is the real guard.
static bool get_finite(sc_engine *engine, float *host, sc_tensor from, sc_error *error) {
    return sc_read_back(engine, host, from, error) &&
           (sc_all_within(host, (size_t)from.rows * from.cols, FLT_MAX) ||
            SC_FAIL(error, "a backbone overflowed on this frame, on the %s backend",
                    engine->backend->name));
}

bool sc_load_frame(sc_engine *engine, const sc_frame *frame, sc_error *error) {
    if (frame->width < 1 || frame->width > SC_MAX_FRAME_SIDE || frame->height < 1 ||
        frame->height > SC_MAX_FRAME_SIDE)
        return SC_FAIL(error,
                       "the frame is %dx%d, but a side must be 1 to %d pixels; scale it first",
                       frame->width, frame->height, SC_MAX_FRAME_SIDE);
    if (!frame->pixels || (frame->pixel_size != 3 && frame->pixel_size != 4) ||
        frame->stride < (size_t)frame->width * frame->pixel_size)
        return SC_FAIL(error,
                       "a frame needs pixels of 3 or 4 bytes, and a stride that holds a row");
    sc_tensor rows = sc_first_rows(engine->frame.bytes, frame->height);
    rows.cols = rows.stride = frame->width * frame->pixel_size;
    engine->backend->write(engine->backend, rows, frame->pixels, frame->stride);
    sc_write_out(engine, engine->frame.size,
                 (int32_t[]){frame->width, frame->height, frame->pixel_size});
    engine->orientation = frame->height > frame->width ? SC_PORTRAIT : SC_LANDSCAPE;
    return true;
}

bool sc_run_context(sc_engine *engine, float *feature, sc_error *error) {
    double began = now();
    run(engine, engine->siglip.program);
    return get_finite(engine, feature, engine->siglip.feature, error) &&
           tally(engine, SC_CONTEXT_STAGE, began);
}

void sc_remember_frame(sc_engine *engine) {
    run(engine, engine->motion.remember);
}

bool sc_run_motion(sc_engine *engine, float *grid, sc_error *error) {
    run(engine, engine->motion.compare);
    return sc_read_back(engine, grid, engine->motion.grid, error);
}

bool sc_run_detector(sc_engine *engine, sc_error *error) {
    const sc_detr *detr = &engine->detr[engine->orientation];
    double began = now();
    run(engine, detr->program);
    return get_finite(engine, engine->queries.states, detr->states, error) &&
           get_finite(engine, engine->queries.logits, detr->logits, error) &&
           get_finite(engine, engine->queries.boxes, detr->boxes, error) &&
           tally(engine, SC_OBJECTS_STAGE, began);
}

bool sc_run_decoder(void *decoder, sc_choice *choices, const int32_t *parents, const int32_t *words,
                    const float *mask, sc_error *error) {
    sc_engine *engine = decoder;
    sc_write_out(engine, engine->head.parents, parents);
    sc_write_out(engine, engine->head.words, words);
    sc_write_out(engine, engine->head.mask, mask);
    run(engine, engine->head.step);
    return sc_read_back(engine, choices, engine->head.choices, error);
}

static bool put_stream(sc_engine *engine, const char *name, sc_tensor to, sc_matrix given,
                       int least, sc_error *error) {
    if (given.rows < least || given.rows > to.rows)
        return SC_FAIL(error, "%s has %d rows, but must have %d to %d", name, given.rows, least,
                       to.rows);
    if (given.rows == 0)
        return true;
    if (given.cols != to.cols)
        return SC_FAIL(error, "%s is %d values wide, but the model takes %d", name, given.cols,
                       to.cols);
    if (!sc_all_within(given.values, (size_t)given.rows * given.cols, SC_HALF_MAX))
        return SC_FAIL(error, "%s holds NaN, or values beyond the range of FP16", name);
    sc_write_out(engine, sc_first_rows(to, given.rows), given.values);
    return true;
}

static bool take_evidence(sc_evidence *evidence, const sc_features *features, sc_error *error) {
    sc_matrix given = features->evidence;
    if (given.rows == 0)
        *evidence = sc_weigh_objects(features->objects, SC_CLASSES);
    else if (given.rows == 1 && given.cols == SC_EVIDENCE_WIDTH &&
             sc_all_within(given.values, SC_EVIDENCE_WIDTH, SC_MAX_OBJECTS))
        memcpy(evidence, given.values, sizeof *evidence);
    else
        return SC_FAIL(error, "evidence must be one row of %d scores and counts",
                       SC_EVIDENCE_WIDTH);
    return true;
}

// Turns a search's tokens into the sentence, and gives the caption its structure.
static void read_tree(sc_engine *engine, sc_caption *caption, sc_sentence *sentence) {
    sc_tree tree = sc_tree_replay(sentence);
    for (int at = 0; at < tree.count; at++) {
        sc_node node = tree.nodes[tree.order[at]];
        engine->tree_words[at] =
            (sc_tree_word){engine->model.words[node.word], sc_tree_place(&tree, node.parent)};
    }
    sc_tree_brief(&tree, sentence);
    sc_model_spell(&engine->model, &engine->brief, sentence);
    sc_tree_sentence(&tree, sentence);
    caption->tree = engine->tree_words;
    caption->tree_size = tree.count;
    caption->brief = engine->brief.raw;
}

bool sc_caption_features(sc_engine *engine, sc_caption *caption, const sc_features *features,
                         sc_error *error) {
    const sc_head *head = &engine->head;
    double began = now();
    if (!engine->search.step)
        return SC_FAIL(error, "the engine was opened without a model");
    if (features->motion.rows != features->context.rows)
        return SC_FAIL(error, "context has %d rows, but motion has %d", features->context.rows,
                       features->motion.rows);
    if (!put_stream(engine, "context", head->context, features->context, 1, error) ||
        !put_stream(engine, "motion", head->motion, features->motion, 1, error) ||
        !put_stream(engine, "objects", head->objects, features->objects, 0, error) ||
        !take_evidence(&engine->rules.evidence, features, error))
        return false;
    sc_write_out(engine, head->keyframe_count, &(int32_t){features->context.rows});
    sc_write_out(engine, head->object_count, &(int32_t){features->objects.rows});
    if (engine->model.is_tree)
        sc_begin_trees(engine, features->context.rows, features->objects.rows);
    run(engine, head->encode);
    engine->rules.is_still = sc_is_still(features);

    sc_sentence sentence;
    if (!sc_draft_clause(&engine->rules, engine->search, features->objects, error) ||
        !sc_beam_search(&sentence, &engine->search, error))
        return false;
    *caption = (sc_caption){engine->text.polished, engine->text.raw,
                            .log_probability = sentence.log_probability};
    if (engine->model.is_tree)
        read_tree(engine, caption, &sentence);
    sc_model_spell(&engine->model, &engine->text, &sentence);
    caption->confidence = sc_confidence(engine->rules.style, &sentence);
    return tally(engine, SC_HEAD_STAGE, began);
}
