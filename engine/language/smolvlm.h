// The look's network, SmolVLM2: SigLIP's layers turn a picture into a few dozen tokens, and a text
// model continues from them. Its folder is laid out as the hub publishes it.
#pragma once

#include "engine/graph/network.h"
#include "engine/language/text_model.h"
#include "engine/language/tokenizer.h"

typedef struct {
    sc_network network;
    sc_look_config config;
    sc_tokenizer *tokenizer;
    sc_program see;         // only its first slice reads the frame
    sc_tensor image_tokens; // a row for each
    sc_text_model text;
} sc_smolvlm;

bool sc_open_smolvlm(sc_smolvlm *model, const char *folder, sc_error *error);

// Embeddings stay in the file: a look needs a few hundred of the 49,280, and memory is dear.
bool sc_read_embedding(const sc_smolvlm *model, float *embedding, int token, sc_error *error);

// Such as "SmolVLM2-500M", by the count of its parameters.
void sc_name_smolvlm(const sc_smolvlm *model, char *name, size_t size);
