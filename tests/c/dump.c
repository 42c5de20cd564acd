// Prints what the engine computes on the way to a caption, as JSON, for comparison with PyTorch.
//   dump head MODEL FEATURES BACKEND
//   dump backbones FOLDER WIDTH HEIGHT BACKEND PRECISION < RGB bytes
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"

static sc_error error;

static void require(bool condition) {
    if (!condition) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void *room(size_t bytes) {
    void *memory = malloc(bytes + 1);
    require(memory);
    return memory;
}

static void add_tensor(cJSON *dump, sc_engine *engine, const char *name, sc_tensor tensor) {
    float *values = room(sizeof *values * tensor.rows * tensor.cols);
    require(!engine->backend->read(engine->backend, values, tensor));
    cJSON *rows = cJSON_AddArrayToObject(dump, name);
    for (size_t row = 0; row < (size_t)tensor.rows; row++)
        cJSON_AddItemToArray(rows, cJSON_CreateFloatArray(values + row * tensor.cols, tensor.cols));
    free(values);
}

static sc_matrix read_matrix(sc_safetensors *file, const char *name) {
    const sc_entry *entry = sc_safetensors_find(file, name);
    require(entry);
    float *values = room(entry->count * sizeof *values);
    require(sc_safetensors_read(file, entry, values, 0, entry->count, &error));
    return (sc_matrix){values, entry->shape[0], entry->shape[1]};
}

// The decoder only gives its best words, so a mask that forbids the rest asks for one at a time.
static void add_first_word(cJSON *dump, sc_engine *engine) {
    const sc_search *search = &engine->captioner.search;
    int32_t parents[SC_MAX_BEAM] = {search->beam}, words[SC_MAX_BEAM] = {search->start_word};
    cJSON *scores = cJSON_AddArrayToObject(dump, "first_word_log_probabilities");
    for (int word = 0; word < search->vocabulary; word++) {
        sc_choice choices[SC_MAX_BEAM * SC_MAX_BEAM];
        for (int i = 0; i < search->vocabulary; i++)
            search->mask[i] = i == word ? 0 : SC_FORBIDDEN;
        require(search->step(search->decoder, choices, parents, words, search->mask, &error));
        cJSON_AddItemToArray(scores, cJSON_CreateNumber(choices[0].score));
    }
}

static void dump_head(cJSON *dump, char **arguments) {
    sc_options options = {.model = arguments[0], .backend = arguments[2]};
    sc_engine *engine = sc_engine_open(&options, &error);
    sc_safetensors *file = sc_safetensors_open(arguments[1], &error);
    require(engine && file);
    sc_features features = {.context = read_matrix(file, "context"),
                            .motion = read_matrix(file, "motion"),
                            .objects = read_matrix(file, "objects")};
    sc_caption caption;
    require(sc_caption_features(engine, &caption, &features, &error));
    const sc_hmn *hmn = engine->captioner.state;
    int keyframes = features.context.rows;
    add_tensor(dump, engine, "entity_features", hmn->entity_features);
    add_tensor(dump, engine, "entity_embeddings", hmn->entity_embeddings);
    add_tensor(dump, engine, "action_features", sc_first_rows(hmn->action_features, keyframes));
    add_tensor(dump, engine, "predicate_embedding", hmn->predicate_embedding);
    add_tensor(dump, engine, "video_features", sc_first_rows(hmn->video_features, keyframes));
    add_tensor(dump, engine, "sentence_embedding", hmn->sentence_embedding);
    add_first_word(dump, engine);
    free((void *)features.context.values);
    free((void *)features.motion.values);
    free((void *)features.objects.values);
    sc_safetensors_close(file);
    sc_engine_close(engine);
}

// One object for each frame on standard input.
static void dump_backbones(cJSON *dump, char **arguments) {
    sc_options options = {
        .backbones = arguments[0], .backend = arguments[3], .precision = arguments[4]};
    sc_engine *engine = sc_engine_open(&options, &error);
    require(engine);
    int width = (int)strtol(arguments[1], NULL, 10), height = (int)strtol(arguments[2], NULL, 10);
    uint8_t *pixels = room((size_t)3 * width * height);
    cJSON *frames = cJSON_AddArrayToObject(dump, "frames");
    while (fread(pixels, (size_t)3 * width * height, 1, stdin) == 1) {
        sc_frame picture = {pixels, width, height, 3, (size_t)3 * width};
        const sc_detr *detr = sc_detr_for(&engine->detector, &picture);
        sc_load_frame(engine->graph, engine->context.siglip.program, &picture);
        engine->backend->run(engine->backend, engine->context.siglip.program);
        sc_load_frame(engine->graph, detr->program, &picture);
        engine->backend->run(engine->backend, detr->program);
        cJSON *frame = cJSON_CreateObject();
        cJSON_AddItemToArray(frames, frame);
        add_tensor(frame, engine, "context", engine->context.siglip.feature);
        add_tensor(frame, engine, "states", detr->states);
        add_tensor(frame, engine, "logits", detr->logits);
        add_tensor(frame, engine, "boxes", detr->boxes);
    }
    free(pixels);
    sc_engine_close(engine);
}

int main(int argc, char **argv) {
    cJSON *dump = cJSON_CreateObject();
    if (argc == 5 && strcmp(argv[1], "head") == 0)
        dump_head(dump, argv + 2);
    else if (argc == 7 && strcmp(argv[1], "backbones") == 0)
        dump_backbones(dump, argv + 2);
    else
        return 2;
    char *text = cJSON_PrintUnformatted(dump);
    puts(text);
    free(text);
    cJSON_Delete(dump);
    return 0;
}
