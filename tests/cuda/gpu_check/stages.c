#include "tests/cuda/gpu_check/stages.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 768, HEIGHT = 432, FRAME_BYTES = WIDTH * HEIGHT * 4, NOISE = 1 << 17 };
enum { PROMPT_TOKENS = 80 };

void give_up(const char *message) {
    printf("\nFAILED: %s\n", message);
    exit(1);
}

void *room_for(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        give_up("there is not enough memory");
    return memory;
}

sc_backend *open_backend(const sc_backend_options *options) {
    sc_reason why;
    sc_backend *backend = sc_backend_open(options, &why);
    if (!backend)
        give_up(why.text);
    return backend;
}

void finish_work(sc_backend *backend) {
    const char *failure = sc_wait(backend);
    if (failure)
        give_up(failure);
}

void networks_close(networks *nets) {
    sc_graph_close(nets->graph);
    nets->backend->close(nets->backend);
    free(nets->pictures);
    free(nets->noise);
    free(nets->mask);
}

// Coloured squares, which have moved to the right by the second frame.
void networks_seed(networks *nets, uint32_t seed) {
    enum { SQUARE = 24, DRIFT = 30 };
    for (int i = 0; i < 2 * FRAME_BYTES; i++) {
        int x = i / 4 % WIDTH + (i < FRAME_BYTES ? DRIFT : 0), y = i / 4 / WIDTH % HEIGHT;
        int square = y / SQUARE * WIDTH + x / SQUARE;
        nets->pictures[i] = (uint8_t)(128 + 127 * seeded_noise(seed, 4 * square + i % 4));
    }
    for (int i = 0; i < NOISE; i++)
        nets->noise[i] = seeded_noise(seed, i);
}

sc_frame seeded_frame(const networks *nets, size_t index) {
    return (sc_frame){nets->pictures + index * FRAME_BYTES, WIDTH, HEIGHT, 4, FRAME_BYTES / HEIGHT};
}

static void put(const networks *nets, sc_tensor to, const void *host) {
    nets->backend->write(nets->backend, to, host, to.cols);
}

static void run(const networks *nets, sc_program program) {
    sc_run_program(nets->graph, program);
}

static void get(const networks *nets, sc_tensor from) {
    free(values_of(nets->backend, from));
}

static void run_on_frame(const networks *nets, sc_program program, size_t index) {
    sc_frame frame = seeded_frame(nets, index);
    sc_load_frame(nets->graph, program, &frame);
    run(nets, program);
}

static void keyframe(const networks *nets) {
    run_on_frame(nets, nets->motion.remember, 0);
    run_on_frame(nets, nets->siglip.program, 1);
    get(nets, nets->siglip.feature);
    run_on_frame(nets, nets->motion.compare, 1);
    get(nets, nets->motion.grid);
}

static void detection(const networks *nets) {
    run_on_frame(nets, nets->detr.program, 1);
    get(nets, nets->detr.states);
    get(nets, nets->detr.logits);
    get(nets, nets->detr.boxes);
}

// The words and the beams' order are fixed, so that a near-tie cannot part two backends' ways.
static void caption(const networks *nets) {
    const sc_head *head = &nets->head;
    put(nets, head->context, nets->noise);
    put(nets, head->motion, nets->noise + 1);
    put(nets, head->objects, nets->noise + 2);
    put(nets, head->keyframe_count, &(int32_t){SC_MAX_KEYFRAMES});
    put(nets, head->object_count, &(int32_t){SC_MAX_OBJECTS});
    run(nets, head->encode);
    for (int step = 0; step < WORDS_A_CAPTION; step++) {
        int32_t parents[BEAM], words[BEAM];
        for (int i = 0; i < BEAM; i++) {
            parents[i] = step ? (2 * i + step) % BEAM : BEAM;
            words[i] = (7 * i + 3 * step) % head->mask.cols;
        }
        put(nets, head->parents, parents);
        put(nets, head->words, words);
        put(nets, head->mask, nets->mask);
        run(nets, head->step);
        get(nets, head->choices);
    }
}

static void picture(const networks *nets) {
    run_on_frame(nets, nets->look.see, 1);
    get(nets, nets->look.image_tokens);
}

// Gives the next tokens of one text.
static void put_tokens(const networks *nets, int first, int32_t count) {
    const sc_text_model *text = &nets->look.text;
    int32_t positions[SC_BATCH] = {0}, slots[SC_BATCH];
    sc_sight sights[SC_BATCH] = {0};
    for (int i = 0; i < SC_BATCH; i++)
        slots[i] = -1;
    for (int i = 0; i < count; i++) {
        positions[i] = slots[i] = first + i;
        sights[i].end = first + i + 1;
    }
    put(nets, sc_first_rows(text->embeddings, count), nets->noise + first);
    put(nets, text->positions, positions);
    put(nets, text->slots, slots);
    put(nets, text->sights, sights);
}

static void prompt(const networks *nets) {
    const sc_text_model *text = &nets->look.text;
    put_tokens(nets, 0, PROMPT_TOKENS);
    put(nets, text->needed, &(int32_t){PROMPT_TOKENS});
    run(nets, text->batch);
    put(nets, text->chosen, (int32_t[SC_CHOICES]){PROMPT_TOKENS - 1});
    put(nets, text->choice_count, &(int32_t){1});
    run(nets, text->choose);
    get(nets, sc_first_rows(text->logits, 1));
}

static void next_token(const networks *nets) {
    put_tokens(nets, PROMPT_TOKENS, 1);
    run(nets, nets->look.text.step);
    get(nets, nets->look.text.next_logits);
}

void run_stages(networks *nets, uint32_t seed) {
    networks_seed(nets, seed);
    for (int i = 0; i < STAGE_COUNT; i++)
        nets->stages[i].run(nets);
}

typedef void describer(networks *nets, sc_scope root, const network_sizes *sizes);

static void describe_glance(networks *nets, sc_scope root, const network_sizes *sizes) {
    sc_limit_slices(nets->graph, nets->slice_limit);
    nets->siglip = sc_describe_siglip(root, sizes->siglip.heads);
    nets->motion = sc_describe_motion(nets->graph);
    nets->detr =
        sc_describe_detr(root, sizes->detr.heads, sizes->detr.size[0], sizes->detr.size[1], NULL);
    for (int i = 0; i < nets->detr.program.count; i++)
        if (nets->detr.program.ops[i].kind == SC_OP_CONVOLVE)
            nets->feature_map = nets->detr.program.ops[i].out;
    sc_keep(nets->graph, nets->feature_map);
    sc_limit_slices(nets->graph, 0);
    nets->hmn = sc_describe_hmn(&nets->head, root, sizes->hmn.heads, BEAM);
}

static void describe_look(networks *nets, sc_scope root, const network_sizes *sizes) {
    sc_map patches = sc_siglip_patches(sc_within(root, "model.vision_model"), 0, SC_LANCZOS,
                                       sizes->look_tower.heads);
    sc_layer connector = {.no_bias = true, .step = sizes->look.merged, .unpadded = true};
    nets->look.image_tokens =
        sc_keep(nets->graph, sc_convolve(root, "model.connector", patches, connector).pixels);
    nets->look.see = sc_end_program(nets->graph, NULL);
    sc_look_config config = {.heads = sizes->look.heads,
                             .key_heads = sizes->look.key_heads,
                             .rotary_base = 1e5f,
                             .epsilon = SC_NORM_EPSILON};
    nets->look.text = sc_describe_text_model(root, &config);
}

static networks load(networks nets, const network_sizes *sizes, describer *describe) {
    if (!(nets.graph = sc_graph_open(nets.backend)))
        give_up("there is not enough memory");
    sc_safetensors *file = seeded_open(sizes);
    sc_scope root = {nets.graph, file, .prefix = ""};
    sc_error error;
    describe(&nets, root, sizes);
    if (!sc_graph_plan(nets.graph, &nets.plan, &error) || !sc_graph_allocate(nets.graph, &error))
        give_up(error.message);
    describe(&nets, root, sizes);
    if (!sc_graph_check(nets.graph, &error))
        give_up(error.message);
    sc_safetensors_close(file);
    nets.pictures = room_for(2, FRAME_BYTES);
    nets.noise = room_for(NOISE, sizeof(float));
    nets.mask = room_for((size_t)BEAM * sizes->hmn.words, sizeof(float));
    return nets;
}

networks networks_open(const sc_backend_options *options, const network_sizes *sizes,
                       int64_t slice_limit) {
    static const stage stages[STAGE_COUNT] = {
        [KEYFRAME] = {"One keyframe", keyframe},
        [DETECTION] = {"One detection", detection},
        [CAPTION] = {"A caption of 12 words", caption},
    };
    return load((networks){open_backend(options), .slice_limit = slice_limit, .stages = stages},
                sizes, describe_glance);
}

networks look_open(const sc_backend_options *options, const network_sizes *sizes) {
    static const stage stages[STAGE_COUNT] = {
        [PICTURE] = {"One picture", picture},
        [PROMPT] = {"A prompt of 80 tokens", prompt},
        [NEXT_TOKEN] = {"One more token", next_token},
    };
    return load((networks){open_backend(options), .stages = stages}, sizes, describe_look);
}

float *values_of(sc_backend *backend, sc_tensor tensor) {
    size_t count = (size_t)tensor.rows * tensor.cols;
    float *values = room_for(count, tensor.type == SC_CHOICE ? sizeof(sc_choice) : sizeof(float));
    const char *failure = backend->read(backend, values, tensor);
    if (failure)
        give_up(failure);
    for (size_t i = 0; tensor.type == SC_CHOICE && i < count; i++)
        values[i] = values[2 * i];
    return values;
}

double relative_error(const float *found, const float *wanted, size_t count) {
    double difference = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        difference += pow((double)found[i] - wanted[i], 2);
        size += pow(wanted[i], 2);
    }
    return sqrt(difference / size);
}
