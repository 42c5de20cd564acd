// SmolVLM2's text model, a Llama. Tokens go in as their embeddings, a batch at a time. Each leaves
// its keys and values in a slot of a fixed store, for later tokens to attend to.
#pragma once

#include "engine/graph/layers.h"
#include "engine/language/config.h"

enum {
    SC_STORE_SIZE = 1024, // tokens in the store
    SC_BATCH = 128,       // tokens that go in at once
    SC_CHOICES = 16,      // those of a batch that can be asked what comes next
};

typedef struct {
    sc_program batch, step; // for the first `needed` rows, and for one
    sc_tensor embeddings, positions, slots, sights, needed;
    sc_tensor next_logits; // that follow a step

    sc_program choose; // the logits that follow the first `choice_count` rows of `chosen`
    sc_tensor chosen, choice_count;
    sc_tensor logits; // scratch, to be read before anything else runs
} sc_text_model;

sc_text_model sc_describe_text_model(sc_scope file, const sc_look_config *config);

#define SC_EMBEDDINGS "model.text_model.embed_tokens.weight"
