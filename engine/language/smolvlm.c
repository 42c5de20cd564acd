#include "engine/language/smolvlm.h"

#include <math.h>
#include <unistd.h>

#include "engine/vision/vision.h"

static const char ADVICE[] = "run `scenecap fetch` to get or repair the look";

// In multiply-adds. It makes a slice of each half of a picture's layer.
static const int64_t SLICE = 2500000000;

// The published pixel shuffle lays a square of patches out as a convolution's kernel reads them.
static sc_tensor connect(sc_scope connector, sc_map patches, int merged, int width) {
    if (patches.width % merged)
        sc_reject(connector, "its %d patches a side cannot be merged by %d", patches.width, merged);
    sc_shape shape = sc_slide(patches.width, patches.height, merged, merged, 0);
    sc_op op = {SC_OP_CONVOLVE, .in = patches.pixels, .shape = shape, .fine = true};
    op.weight = sc_parameter(connector, "modality_projection.proj.weight",
                             sc_weights_type(connector, patches.pixels.cols, merged * merged),
                             width, merged * merged * patches.pixels.cols);
    op.out = sc_state_tensor(connector.graph, SC_REAL, shape.out_width * shape.out_height, width);
    return sc_emit(connector.graph, op);
}

static void describe(sc_network *network, sc_scope file) {
    sc_smolvlm *model = (sc_smolvlm *)network;
    const sc_look_config *config = &model->config;
    sc_map patches = sc_siglip_patches(sc_within(file, "model.vision_model"), config->side,
                                       SC_LANCZOS, config->vision_heads);
    model->image_tokens = connect(sc_within(file, "model.connector"), patches, config->merged,
                                  sc_side(file, SC_EMBEDDINGS, 1));
    model->see = sc_end_program(file.graph, "picture");
    model->text = sc_describe_text_model(file, config);
    if (sc_token_count(model->tokenizer) > model->text.logits.cols)
        sc_reject(file, "it has fewer tokens than its tokenizer.json");
}

static void close_model(sc_network *network) {
    sc_tokenizer_close(((sc_smolvlm *)network)->tokenizer);
}

// The larger models come in several files.
static bool open_weights(sc_network *network, const char *folder, sc_error *error) {
    char index[PATH_MAX];
    if (sc_join_path(index, folder, "model.safetensors.index.json", error) &&
        access(index, F_OK) == 0)
        return (network->file = sc_safetensors_open_shards(folder, index, error));
    return sc_open_weights(network, folder, "model.safetensors", error);
}

bool sc_open_smolvlm(sc_smolvlm *model, const char *folder, sc_error *error) {
    model->network = (sc_network){describe,
                                  close_model,
                                  ADVICE,
                                  .is_backbone = true,
                                  .reads_while_running = true,
                                  .slice_limit = SLICE};
    char path[PATH_MAX];
    bool has_settings = sc_join_path(path, folder, "config.json", error) &&
                        sc_read_look_config(&model->config, path, error) &&
                        sc_join_path(path, folder, "tokenizer.json", error) &&
                        (model->tokenizer = sc_tokenizer_open(path, error));
    return has_settings ? open_weights(&model->network, folder, error)
                        : sc_add_advice(error, ADVICE);
}

bool sc_read_embedding(const sc_smolvlm *model, float *embedding, int token, sc_error *error) {
    sc_safetensors *file = model->network.file;
    size_t width = model->text.embeddings.cols;
    return sc_safetensors_read(file, sc_safetensors_find(file, SC_EMBEDDINGS), embedding,
                               token * width, width, error);
}

void sc_name_smolvlm(const sc_smolvlm *model, char *name, size_t size) {
    double millions = 0;
    for (const sc_safetensors *shard = model->network.file; shard; shard = shard->next)
        for (int i = 0; i < shard->count; i++)
            millions += (double)shard->entries[i].count / 1e6;
    if (millions >= 1000)
        snprintf(name, size, "SmolVLM2-%.1fB", millions / 1000);
    else // as its makers round them: 256 stays, and 507 is 500
        snprintf(name, size, "SmolVLM2-%.0fM",
                 millions < 300 ? floor(millions) : round(millions / 100) * 100);
}
