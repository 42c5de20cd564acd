// Prints what the look's networks compute, as a line of JSON for each picture, for comparison with
// transformers. The reply to PROMPT is plain greedy decoding, of TOKENS at most.
//   dump_look FOLDER BACKEND PRECISION TOKENS PROMPT [YES-OR-NO QUESTION...] < PPM files
#include <stdlib.h>

#include "engine/engine.h"
#include "tests/c/ppm.h"

static sc_error error;

static void require(bool condition) {
    if (!condition) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void add_image_tokens(cJSON *dump, sc_engine *engine) {
    sc_tensor tokens = engine->look.image_tokens;
    int count = tokens.rows * tokens.cols;
    float *values = calloc(count, sizeof *values);
    require(values && sc_read_tensor(engine->graph, values, tokens, &error));
    cJSON_AddItemToObject(dump, "image_tokens", cJSON_CreateFloatArray(values, count));
    free(values);
}

static void add_margins(cJSON *dump, sc_dialogue *dialogue, char **texts, int count) {
    sc_yes_or_no *questions = calloc(count + 1, sizeof *questions);
    require(questions);
    for (int i = 0; i < count; i++)
        questions[i].question = texts[i];
    sc_ask_yes_or_no(dialogue, questions, count);
    cJSON *margins = cJSON_AddArrayToObject(dump, "margins");
    for (int i = 0; i < count; i++)
        cJSON_AddItemToArray(margins, cJSON_CreateNumber(questions[i].margin));
    free(questions);
}

static void add_reply(cJSON *dump, sc_dialogue *dialogue, const char *prompt, int most) {
    cJSON *tokens = cJSON_AddArrayToObject(dump, "tokens");
    cJSON *scores = cJSON_AddArrayToObject(dump, "logits"); // of those tokens
    sc_add_question(dialogue, prompt);
    for (int best = -1; most-- > 0 && best != sc_end_token(dialogue);) {
        const float *logits = sc_next_logits(dialogue);
        require(sc_check_dialogue(dialogue, &error));
        best = 0;
        for (int i = 0; i < sc_token_count(sc_dialogue_tokenizer(dialogue)); i++)
            best = logits[i] > logits[best] ? i : best;
        cJSON_AddItemToArray(tokens, cJSON_CreateNumber(best));
        cJSON_AddItemToArray(scores, cJSON_CreateNumber(logits[best]));
        sc_add_token(dialogue, best);
    }
}

int main(int argc, char **argv) {
    if (argc < 6)
        return 2;
    sc_options options = {.look = argv[1], .backend = argv[2], .precision = argv[3]};
    sc_engine *engine = sc_engine_open(&options, &error);
    require(engine);
    for (sc_frame frame; read_ppm(&frame);) {
        sc_load_frame(engine->graph, engine->look.see, &frame);
        cJSON *dump = cJSON_CreateObject();
        sc_begin_dialogue(engine->dialogue, NULL, NULL);
        sc_show_picture(engine->dialogue);
        add_image_tokens(dump, engine);
        add_margins(dump, engine->dialogue, argv + 6, argc - 6);
        add_reply(dump, engine->dialogue, argv[5], (int)strtol(argv[4], NULL, 10));
        require(sc_check_dialogue(engine->dialogue, &error));
        char *text = cJSON_PrintUnformatted(dump);
        puts(text);
        free(text);
        cJSON_Delete(dump);
    }
    sc_engine_close(engine);
    return 0;
}
