#include "engine/language/dialogue.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/half.h"
#include "kernels/host.h"

enum { START, END, AROUND_PICTURE, WHOLE_PICTURE, CONTROLS };
static const char *const CONTROL_NAMES[CONTROLS] = {"<|im_start|>", "<end_of_utterance>",
                                                    "<fake_token_around_image>", "<global-img>"};

enum { YES, LOWER_YES, NO, LOWER_NO, REPLIES };
static const char *const REPLY_TEXTS[REPLIES] = {" Yes", " yes", " No", " no"};

// The tokens that wait to go in together.
typedef struct {
    int count, choice_count;
    int32_t positions[SC_BATCH], slots[SC_BATCH], chosen[SC_CHOICES];
    sc_sight sights[SC_BATCH];
    sc_yes_or_no *askers[SC_CHOICES]; // NULL where the logits themselves are wanted
} batch;

// Where the next token goes. On a branch it sees the trunk, which is `shared`, and its own slots.
typedef struct {
    int position, shared, first, slot;
} cursor;

struct sc_dialogue {
    sc_smolvlm *model;
    sc_graph *graph;
    int32_t controls[CONTROLS], replies[REPLIES];
    bool (*pause)(void *user);
    void *user;
    double paused_seconds;
    bool failed, has_tiles;
    sc_error error;
    cursor next;
    batch waiting;
    float *embeddings, *image_tokens, *logits; // the batch's, a picture's, and one row
    float memory[];
};

static bool find_tokens(sc_dialogue *self, sc_error *error) {
    sc_tokenizer *tokenizer = self->model->tokenizer;
    for (int i = 0; i < CONTROLS; i++)
        if ((self->controls[i] = sc_control_token(tokenizer, CONTROL_NAMES[i])) < 0)
            return SC_FAIL(error, "the look's tokenizer.json lacks %s", CONTROL_NAMES[i]);
    for (int i = 0; i < REPLIES; i++)
        if (sc_tokenize(tokenizer, REPLY_TEXTS[i], &self->replies[i], 1, error) != 1)
            return SC_FAIL(error, "the look's tokenizer.json lacks \"%s\"", REPLY_TEXTS[i]);
    return true;
}

sc_dialogue *sc_dialogue_open(sc_smolvlm *model, sc_graph *graph, sc_error *error) {
    size_t width = model->text.embeddings.cols, image = model->image_tokens.rows * width;
    size_t size = (SC_BATCH * width + image + model->text.logits.cols) * sizeof(float);
    sc_dialogue *self = malloc(sizeof *self + size);
    if (!self) {
        sc_set_error(error, "there is not enough memory for the look");
        return NULL;
    }
    *self = (sc_dialogue){model, graph, .embeddings = self->memory};
    sc_host_claim(self->memory, size);
    self->image_tokens = self->embeddings + SC_BATCH * width;
    self->logits = self->image_tokens + image;
    if (find_tokens(self, error))
        return self;
    free(self);
    return NULL;
}

void sc_dialogue_close(sc_dialogue *self) {
    free(self);
}

void sc_fail_dialogue(sc_dialogue *self, const sc_error *error) {
    if (!self->failed)
        self->error = *error;
    self->failed = true;
}

bool sc_check_dialogue(const sc_dialogue *self, sc_error *error) {
    if (self->failed && error)
        *error = self->error;
    return !self->failed;
}

double sc_paused_seconds(const sc_dialogue *self) {
    return self->paused_seconds;
}

// Running the model -------------------------------------------------------------------------------

static void run(sc_dialogue *self, sc_program program) {
    while (program.count && !self->failed) {
        program = sc_run_slice(self->graph, program);
        if (!self->pause)
            continue;
        sc_wait(sc_graph_backend(self->graph)); // or a keyframe would queue behind all of a GPU's
        double began = sc_clock_seconds();
        if (!self->pause(self->user))
            sc_fail_dialogue(self, &(sc_error){"the look was cancelled"});
        self->paused_seconds += sc_clock_seconds() - began;
    }
}

static bool read_finite(sc_dialogue *self, float *host, sc_tensor from) {
    if (!self->failed)
        self->failed = !sc_read_tensor(self->graph, host, from, &self->error);
    if (!self->failed && !sc_all_within(host, (size_t)from.rows * from.cols, FLT_MAX))
        sc_fail_dialogue(self, &(sc_error){"the look's numbers overflowed"});
    return !self->failed;
}

static void weigh_replies(const sc_dialogue *self, sc_yes_or_no *asker) {
    const float *logits = self->logits;
    int words = self->model->text.logits.cols;
    float largest = -INFINITY;
    double odds[REPLIES], total = 0;
    for (int i = 0; i < words; i++)
        largest = logits[i] > largest ? logits[i] : largest;
    for (int i = 0; i < words; i++)
        total += expf(logits[i] - largest);
    for (int i = 0; i < REPLIES; i++)
        odds[i] = exp((double)logits[self->replies[i]] - largest) + DBL_MIN;
    double yes = odds[YES] + odds[LOWER_YES], no = odds[NO] + odds[LOWER_NO];
    asker->margin = (float)log(yes / no);
    asker->share = (float)((yes + no) / total);
}

// Those of a batch would not outlast a pause, so they are read without one.
static void read_logits(sc_dialogue *self) {
    const sc_text_model *text = &self->model->text;
    const batch *waiting = &self->waiting;
    if (waiting->count > 1) {
        sc_write_tensor(self->graph, text->chosen, waiting->chosen);
        sc_write_tensor(self->graph, text->choice_count, &waiting->choice_count);
        sc_run_program(self->graph, text->choose);
    }
    sc_tensor logits = waiting->count > 1 ? text->logits : text->next_logits;
    for (int i = 0; i < waiting->choice_count; i++)
        if (read_finite(self, self->logits, sc_rows(self->graph, logits, i, 1)) &&
            waiting->askers[i])
            weigh_replies(self, waiting->askers[i]);
}

static void flush(sc_dialogue *self) {
    const sc_text_model *text = &self->model->text;
    batch *waiting = &self->waiting;
    if (waiting->count && !self->failed) {
        for (int i = waiting->count; i < SC_BATCH; i++) // a backend may work on every row
            waiting->slots[i] = -1;
        sc_write_tensor(self->graph, sc_first_rows(text->embeddings, waiting->count),
                        self->embeddings);
        sc_write_tensor(self->graph, text->positions, waiting->positions);
        sc_write_tensor(self->graph, text->slots, waiting->slots);
        sc_write_tensor(self->graph, text->sights, waiting->sights);
        if (waiting->count > 1)
            sc_write_tensor(self->graph, text->needed, &waiting->count);
        run(self, waiting->count == 1 ? text->step : text->batch);
        if (waiting->choice_count && !self->failed)
            read_logits(self);
    }
    *waiting = (batch){0};
}

// Asks what follows the last token that was added.
static void want_logits(sc_dialogue *self, sc_yes_or_no *asker) {
    batch *waiting = &self->waiting;
    waiting->chosen[waiting->choice_count] = waiting->count - 1;
    waiting->askers[waiting->choice_count++] = asker;
}

const float *sc_next_logits(sc_dialogue *self) {
    if (self->waiting.count)
        want_logits(self, NULL);
    flush(self);
    return self->failed ? NULL : self->logits;
}

// Adding to the dialogue --------------------------------------------------------------------------

// Returns the place for its embedding, or NULL.
static float *add_row(sc_dialogue *self) {
    batch *waiting = &self->waiting;
    cursor *next = &self->next;
    if (next->slot == SC_STORE_SIZE)
        sc_fail_dialogue(self, &(sc_error){"the question and its pictures are too long together"});
    if (waiting->count == SC_BATCH)
        flush(self);
    if (self->failed)
        return NULL;
    size_t row = waiting->count++;
    waiting->positions[row] = next->position++;
    waiting->slots[row] = next->slot++;
    waiting->sights[row] = (sc_sight){next->shared, next->first, next->slot};
    return self->embeddings + row * self->model->text.embeddings.cols;
}

void sc_add_token(sc_dialogue *self, int token) {
    float *embedding = add_row(self);
    if (embedding)
        self->failed = !sc_read_embedding(self->model, embedding, token, &self->error);
}

void sc_add_text(sc_dialogue *self, const char *text) {
    int32_t tokens[SC_STORE_SIZE];
    sc_error error;
    int count = sc_tokenize(self->model->tokenizer, text, tokens, SC_STORE_SIZE, &error);
    if (count < 0)
        sc_fail_dialogue(self, &error);
    for (int i = 0; i < count; i++)
        sc_add_token(self, tokens[i]);
}

void sc_add_question(sc_dialogue *self, const char *text) {
    sc_add_text(self, text);
    sc_add_token(self, self->controls[END]);
    sc_add_text(self, "\nAssistant:");
}

static void see(sc_dialogue *self, const char *line_breaks, int label) {
    sc_tensor tokens = self->model->image_tokens;
    size_t width = tokens.cols;
    run(self, self->model->see); // first, since the frame would not outlast other work
    read_finite(self, self->image_tokens, tokens);
    sc_add_text(self, line_breaks);
    sc_add_token(self, self->controls[AROUND_PICTURE]);
    sc_add_token(self, label);
    for (int i = 0; i < tokens.rows; i++) {
        float *embedding = add_row(self);
        if (embedding)
            memcpy(embedding, self->image_tokens + i * width, width * sizeof *embedding);
    }
}

void sc_show_tile(sc_dialogue *self, int row, int column) {
    char name[48];
    snprintf(name, sizeof name, "<row_%d_col_%d>", row + 1, column + 1);
    int label = sc_control_token(self->model->tokenizer, name);
    if (label < 0)
        sc_fail_dialogue(self, &(sc_error){"the look's tokenizer.json has no tokens for tiles"});
    see(self, row && !column ? "\n" : "", label);
    self->has_tiles = true;
}

void sc_show_picture(sc_dialogue *self) {
    see(self, self->has_tiles ? "\n\n" : "", self->controls[WHOLE_PICTURE]);
    sc_add_token(self, self->controls[AROUND_PICTURE]);
    self->has_tiles = false;
}

void sc_resume_dialogue(sc_dialogue *self, int length, bool (*pause)(void *user), void *user) {
    self->pause = pause;
    self->user = user;
    self->paused_seconds = 0;
    sc_rewind_dialogue(self, length);
}

void sc_begin_dialogue(sc_dialogue *self, bool (*pause)(void *user), void *user) {
    self->failed = self->has_tiles = false;
    self->waiting = (batch){0};
    sc_resume_dialogue(self, 0, pause, user);
    sc_add_token(self, self->controls[START]);
    sc_add_text(self, "User:");
}

int sc_end_token(const sc_dialogue *self) {
    return self->controls[END];
}

sc_tokenizer *sc_dialogue_tokenizer(const sc_dialogue *self) {
    return self->model->tokenizer;
}

int sc_dialogue_length(const sc_dialogue *self) {
    return self->next.position;
}

void sc_rewind_dialogue(sc_dialogue *self, int length) {
    batch *waiting = &self->waiting;
    while (waiting->count && waiting->slots[waiting->count - 1] >= length)
        waiting->count--;
    self->next = (cursor){.position = length, .slot = length};
}

void sc_ask_yes_or_no(sc_dialogue *self, sc_yes_or_no *questions, int count) {
    enum { TURN_TOKENS = 16 }; // more than those between a question and its reply
    int trunk = sc_dialogue_length(self);
    for (sc_yes_or_no *asker = questions; asker < questions + count; asker++) {
        char text[SC_MAX_QUESTION + sizeof SC_BRIEFLY];
        int most =
            snprintf(text, sizeof text, "%.*s%s", SC_MAX_QUESTION, asker->question, SC_BRIEFLY);
        int slot = self->next.slot;
        if (self->waiting.choice_count == SC_CHOICES || slot + most + TURN_TOKENS > SC_STORE_SIZE) {
            flush(self);
            slot = trunk;
        }
        self->next = (cursor){trunk, trunk, slot, slot};
        asker->margin = asker->share = 0;
        sc_add_question(self, text);
        want_logits(self, asker);
    }
    flush(self);
    sc_rewind_dialogue(self, trunk);
}
