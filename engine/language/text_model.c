#include "engine/language/text_model.h"

#include <math.h>

enum { MAX_LAYERS = 64 };

// What the two programs that read tokens have in common.
typedef struct {
    const sc_look_config *config;
    sc_text_model model;
    int depth, head_width;
    sc_tensor angles, states;
    sc_tensor stores[MAX_LAYERS]; // a row has a token's keys, and then its values
} llama;

static sc_tensor make_angles(sc_graph *graph, int head_width, float base) {
    float *values;
    sc_tensor angles = sc_constant(graph, "angles", SC_FLOAT, SC_STORE_SIZE, head_width, &values);
    for (int position = 0, half = head_width / 2; values && position < SC_STORE_SIZE; position++)
        for (int k = 0; k < half; k++) {
            double angle = position * pow(base, -(double)k / half);
            values[position * head_width + k] = (float)cos(angle);
            values[position * head_width + half + k] = (float)sin(angle);
        }
    sc_store(graph, angles, values);
    return angles;
}

static sc_tensor emit_like(sc_graph *graph, sc_tensor shape, sc_op op) {
    op.out = sc_scratch_tensor(graph, SC_REAL, shape.rows, shape.cols);
    return sc_emit(graph, op);
}

static sc_tensor rms_norm(const llama *self, sc_scope norm, sc_tensor in) {
    sc_op op = {SC_OP_RMS_NORM, .in = in, .epsilon = self->config->epsilon};
    op.weight = sc_parameter(norm, "weight", SC_FLOAT, 1, in.cols);
    return emit_like(norm.graph, in, op);
}

static sc_tensor attend(const llama *self, sc_scope scope, sc_tensor in, sc_tensor store) {
    sc_graph *graph = scope.graph;
    int heads = self->config->heads, key_heads = self->config->key_heads;
    int queries = heads * self->head_width, keys = key_heads * self->head_width;
    sc_tensor all = sc_stacked_linear(
        scope, (sc_stacked[]){{"q_proj", queries}, {"k_proj", keys}, {"v_proj", keys}, {0}}, in,
        false);
    all = emit_like(graph, all,
                    (sc_op){SC_OP_ROTATE, .in = all, .weight = self->angles,
                            .count = sc_columns(graph, self->model.positions, 0, in.rows),
                            .heads = heads + key_heads});
    sc_emit(graph,
            (sc_op){SC_OP_SCATTER, .out = store, .in = sc_columns(graph, all, queries, 2 * keys),
                    .count = sc_columns(graph, self->model.slots, 0, in.rows)});
    sc_op op = {SC_OP_ATTEND_CAUSAL,
                .in = sc_columns(graph, all, 0, queries),
                .key = sc_columns(graph, store, 0, keys),
                .value = sc_columns(graph, store, keys, keys),
                .count = sc_first_rows(self->model.sights, in.rows),
                .heads = heads};
    return emit_like(graph, op.in, op);
}

static sc_tensor widen(sc_scope mlp, sc_tensor in) {
    int width = sc_side(mlp, "gate_proj.weight", 0);
    sc_tensor both = sc_stacked_linear(
        mlp, (sc_stacked[]){{"gate_proj", width}, {"up_proj", width}, {0}}, in, false);
    sc_op op = {SC_OP_GATE, .in = sc_columns(mlp.graph, both, 0, width),
                .other = sc_columns(mlp.graph, both, width, width)};
    return emit_like(mlp.graph, op.in, op);
}

static void read_tokens(const llama *self, sc_scope layers, int rows) {
    sc_tensor x = sc_first_rows(self->model.embeddings, rows);
    for (int i = 0; i < self->depth; i++) {
        sc_scope block = sc_within(layers, "%d", i);
        sc_tensor normal = rms_norm(self, sc_within(block, "input_layernorm"), x);
        sc_tensor mixed = attend(self, sc_within(block, "self_attn"), normal, self->stores[i]);
        x = sc_linear(block, "self_attn.o_proj", mixed, SC_WITH(.no_bias = true, .residual = x));

        normal = rms_norm(self, sc_within(block, "post_attention_layernorm"), x);
        sc_tensor wide = widen(sc_within(block, "mlp"), normal);
        sc_tensor into = sc_first_rows(self->states, i + 1 == self->depth ? rows : 0);
        x = sc_linear(block, "mlp.down_proj", wide,
                      SC_WITH(.no_bias = true, .residual = x, .into = into));
    }
}

static void predict(const llama *self, sc_scope file, sc_tensor states, sc_tensor logits) {
    sc_tensor normal = rms_norm(self, sc_within(file, "model.text_model.norm"), states);
    sc_linear(file, "lm_head", normal, SC_WITH(.no_bias = true, .into = logits));
}

static void describe_programs(llama *self, sc_scope file, sc_scope layers) {
    sc_graph *graph = file.graph;
    sc_text_model *model = &self->model;
    sc_need_rows(graph, model->needed);
    read_tokens(self, layers, SC_BATCH);
    model->batch = sc_end_program(graph, "prompt");

    sc_tensor chosen = sc_gather(graph, self->states, model->chosen);
    sc_need_rows(graph, model->choice_count);
    predict(self, file, chosen, model->logits);
    model->choose = sc_end_program(graph, "logits");

    read_tokens(self, layers, 1);
    predict(self, file, sc_first_rows(self->states, 1), model->next_logits);
    model->step = sc_end_program(graph, "token");
}

sc_text_model sc_describe_text_model(sc_scope file, const sc_look_config *config) {
    sc_graph *graph = file.graph;
    file.fine = true; // a few of its activations dwarf the rest, which 7 bits would then lose
    sc_scope layers = sc_within(file, "model.text_model.layers");
    int words = sc_side(file, SC_EMBEDDINGS, 0), width = sc_side(file, SC_EMBEDDINGS, 1);
    llama self = {
        config,
        .depth = sc_count_modules(layers, "input_layernorm.weight"),
        .head_width = sc_side(layers, "0.self_attn.q_proj.weight", 0) / config->heads,
    };
    if (self.depth > MAX_LAYERS || self.head_width < 2 || self.head_width % 2) {
        sc_reject(file, "its text model has over %d layers, or does not have %d heads", MAX_LAYERS,
                  config->heads);
        return self.model;
    }
    self.model = (sc_text_model){
        .embeddings = sc_state_tensor(graph, SC_REAL, SC_BATCH, width),
        .positions = sc_state_tensor(graph, SC_INDEX, 1, SC_BATCH),
        .slots = sc_state_tensor(graph, SC_INDEX, 1, SC_BATCH),
        .sights = sc_state_tensor(graph, SC_INDEX, SC_BATCH, sizeof(sc_sight) / sizeof(int32_t)),
        .needed = sc_count_tensor(graph),
        .chosen = sc_state_tensor(graph, SC_INDEX, 1, SC_CHOICES),
        .choice_count = sc_count_tensor(graph),
        .logits = sc_scratch_tensor(graph, SC_FLOAT, SC_CHOICES, words),
        .next_logits = sc_state_tensor(graph, SC_FLOAT, 1, words),
    };
    self.angles = make_angles(graph, self.head_width, config->rotary_base);
    self.states = sc_state_tensor(graph, SC_REAL, SC_BATCH, width);
    for (int i = 0; i < self.depth; i++)
        self.stores[i] = sc_state_tensor(graph, file.int8 ? SC_HALF : SC_REAL, SC_STORE_SIZE,
                                         2 * config->key_heads * self.head_width);
    describe_programs(&self, file, layers);
    return self.model;
}
