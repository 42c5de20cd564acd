// train/model/head.py is the same in PyTorch. A model may lack the context's norm, and the word
// classifier, which its file calls "cues".
#include "engine/caption/head.h"

static sc_tensor input(sc_scope file, const char *weight, int rows) {
    return sc_state_tensor(file.graph, SC_REAL, rows, sc_side(file, weight, 1));
}

// The context feature also leads each row of motion.
static void normalise(sc_head_inputs *window, sc_scope file) {
    sc_graph *graph = file.graph;
    int lead = window->context.cols, rest = window->motion.cols - lead;
    if (rest < 1) {
        sc_reject(file,
                  "it has the tensor context_norm.weight, but motion is no wider than context");
        return;
    }
    window->context = sc_norm(file, "context_norm", window->context, SC_NORM_EPSILON);
    sc_joined motion = sc_join(graph, SC_MAX_KEYFRAMES, window->motion.cols);
    sc_tensor normal =
        sc_norm(file, "context_norm", sc_columns(graph, window->motion, 0, lead), SC_NORM_EPSILON);
    sc_copy(graph, sc_next_part(&motion, lead), normal);
    sc_copy(graph, sc_next_part(&motion, rest), sc_columns(graph, window->motion, lead, rest));
    window->motion = motion.all;
}

// How far the window's mean context speaks for each word; it is added to the scores at every step.
static sc_tensor classify_words(const sc_head *head, sc_scope scope, sc_tensor context) {
    sc_tensor rows = sc_linear(scope, "whiten", context, SC_WITH(0));
    // Attention with a weight of zero gives the mean.
    sc_op mean = {SC_OP_ATTEND_ADDITIVE, .in = sc_first_rows(rows, 1), .key = rows, .value = rows};
    mean.count = head->keyframe_count;
    mean.weight = sc_state_tensor(scope.graph, SC_FLOAT, 1, rows.cols);
    mean.out = sc_scratch_tensor(scope.graph, SC_REAL, 1, rows.cols);
    sc_emit(scope.graph, mean);
    sc_tensor word_bias = sc_linear(scope, "words", mean.out, SC_WITH(.width = head->mask.cols));
    return sc_repeat(sc_keep(scope.graph, word_bias), head->mask.rows);
}

sc_head_inputs sc_begin_head(sc_head *head, sc_scope file, sc_stream_readers readers, int beam) {
    sc_graph *graph = file.graph;
    int vocabulary = sc_side(file, "embedding.weight", 0);
    head->context = input(file, readers.context, SC_MAX_KEYFRAMES);
    head->motion = input(file, readers.motion, SC_MAX_KEYFRAMES);
    head->objects = input(file, readers.objects, SC_MAX_OBJECTS);
    head->keyframe_count = sc_count_tensor(graph);
    head->object_count = sc_state_tensor(graph, SC_INDEX, 1, 1);
    head->parents = sc_state_tensor(graph, SC_INDEX, 1, beam);
    head->words = sc_state_tensor(graph, SC_INDEX, 1, beam);
    head->mask = sc_state_tensor(graph, SC_FLOAT, beam, vocabulary);
    head->choices = sc_state_tensor(graph, SC_CHOICE, beam, beam < vocabulary ? beam : vocabulary);

    sc_head_inputs window = {head->context, head->motion, .word_bias = {0}};
    if (sc_has(file, "context_norm.weight"))
        normalise(&window, file);
    if (sc_has(file, "cues.whiten.weight"))
        window.word_bias = classify_words(head, sc_within(file, "cues"), window.context);
    return window;
}

sc_tensor sc_word_vectors(const sc_head *head, sc_scope file) {
    int width = sc_side(file, "embedding.weight", 1);
    return sc_parameter(file, "embedding.weight", SC_HALF, head->mask.cols, width);
}

void sc_end_head(sc_head *head, sc_scope file, sc_tensor in, sc_tensor word_bias) {
    sc_tensor logits = sc_scratch_tensor(file.graph, SC_FLOAT, in.rows, head->mask.cols);
    sc_linear(file, "decoder.logit", in, SC_WITH(.into = logits, .residual = word_bias));
    sc_emit(file.graph,
            (sc_op){SC_OP_TOP_WORDS, .out = head->choices, .in = logits, .other = head->mask});
    head->step = sc_end_program(file.graph, "head_step");
}
