// Runs frames through the networks on the CPU, and prints the largest activation of each, as JSON.
//   ranges WIDTH HEIGHT MODEL BACKBONES < RGB bytes          captions them
//   ranges WIDTH HEIGHT --look FOLDER QUESTION... < RGB bytes  asks the questions in turn, one of
//                                                              each frame; "+" starts one in detail
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"
#include "kernels/host.h"

enum { MOST_PARTS = 16 };

static sc_engine *engine;
static void (*run_unwatched)(sc_backend *backend, sc_program program);
static struct {
    const char *name;
    float largest;
} parts[MOST_PARTS];

static bool is_in(const sc_op *op, sc_program program) {
    return (uintptr_t)op - (uintptr_t)program.ops < program.count * sizeof *op;
}

static const char *part_of_look(const sc_op *op) {
    static const char *const text_model[SC_OP_KINDS] = {[SC_OP_LINEAR] = "products",
                                                        [SC_OP_RMS_NORM] = "norms",
                                                        [SC_OP_ROTATE] = "rotations",
                                                        [SC_OP_ATTEND_CAUSAL] = "attention",
                                                        [SC_OP_GATE] = "gates"};
    if (is_in(op, engine->look.see))
        return op->out.data == engine->look.image_tokens.data ? "connector" : "vision";
    return op->kind == SC_OP_LINEAR && op->other.rows ? "residuals" : text_model[op->kind];
}

// NULL if the operation only moves values.
static const char *part_of(const sc_op *op) {
    if (engine->dialogue)
        return part_of_look(op);
    if (is_in(op, engine->context.siglip.program))
        return "context";
    const sc_detr *detr = engine->detector.detr;
    if (is_in(op, detr[SC_LANDSCAPE].program) || is_in(op, detr[SC_PORTRAIT].program))
        return "objects";
    bool is_motion =
        is_in(op, engine->context.motion.remember) || is_in(op, engine->context.motion.compare);
    return is_motion ? "motion" : "head";
}

// NaN counts as infinity.
static void note(const char *name, sc_tensor values) {
    int i = 0;
    while (parts[i].name && strcmp(parts[i].name, name) != 0)
        i++;
    parts[i].name = name;
    for (int row = 0; row < values.rows; row++)
        for (int col = 0; col < values.cols; col++) {
            float size = fabsf(sc_row(values, row)[col]);
            if (!(size <= parts[i].largest))
                parts[i].largest = isnan(size) ? INFINITY : size;
        }
}

// A Llama's first token has values far larger than the others', which no input can change.
static bool starts_dialogue(const sc_op *op) {
    const sc_text_model *text = &engine->look.text;
    return is_in(op, text->batch) && *(const int32_t *)text->positions.data == 0;
}

// Looks at whatever a GPU would store in FP16.
static void run_watched(sc_backend *backend, sc_program program) {
    for (const sc_op *op = program.ops; op < program.ops + program.count; op++) {
        run_unwatched(backend, (sc_program){op, 1});
        if (op->out.type != SC_REAL || !part_of(op))
            continue;
        sc_tensor out = sc_needed_part(op).out;
        if (starts_dialogue(op)) {
            note("first token", sc_first_rows(out, 1));
            out = sc_rows(engine->graph, out, 1, out.rows - 1);
        }
        note(part_of(op), out);
    }
}

static bool ask(const sc_frame *frame, const char *text, sc_error *error) {
    sc_question question = {.text = text + (*text == '+'), .high_detail = *text == '+'};
    return sc_ask(engine, &(sc_answer){0}, frame, &question, error);
}

// Without a window, it asks.
static int watch_frames(sc_window *window, char **questions, int question_count, int width,
                        int height, sc_error *error) {
    size_t bytes = (size_t)3 * width * height;
    uint8_t *pixels = calloc(2, bytes); // this frame and the last
    int count = 0;
    for (; pixels && fread(pixels + count % 2 * bytes, bytes, 1, stdin) == 1; count++) {
        sc_frame now = {pixels + count % 2 * bytes, width, height, 3, bytes / height};
        sc_frame earlier = {pixels + (count + 1) % 2 * bytes, width, height, 3, bytes / height};
        sc_caption caption;
        bool done = window ? sc_window_add(window, &now, &earlier, count, true, error) &&
                                 sc_window_caption(window, &caption, error)
                           : ask(&now, questions[count % question_count], error);
        if (!done) {
            count = 0;
            break;
        }
    }
    free(pixels);
    return count;
}

int main(int argc, char **argv) {
    bool looks = argc > 5 && strcmp(argv[3], "--look") == 0;
    if (argc != 5 && !looks)
        return 2;
    sc_error error = {"there were no frames"};
    sc_options options = looks ? (sc_options){.look = argv[4], .precision = "float"}
                               : (sc_options){argv[3], argv[4], .look = "off"};
    options.backend = "cpu";
    engine = sc_engine_open(&options, &error);
    sc_window *window = engine && !looks ? sc_window_open(engine, &error) : NULL;
    int frames = 0;
    if (engine && (looks || window)) {
        run_unwatched = engine->backend->run;
        engine->backend->run = run_watched;
        frames = watch_frames(window, argv + 5, argc - 5, (int)strtol(argv[1], NULL, 10),
                              (int)strtol(argv[2], NULL, 10), &error);
    }
    if (frames) {
        printf("{\"frames\": %d", frames);
        for (int i = 0; parts[i].name; i++)
            printf(", \"%s\": %g", parts[i].name, parts[i].largest);
        puts("}");
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    sc_window_close(window);
    sc_engine_close(engine);
    return !frames;
}
