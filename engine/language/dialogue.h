// One exchange with the look's model. Pictures and text are added in turn, and reach the model in
// batches when something is asked of it. The work goes in slices, with a pause after each.
//
// The first error is kept and later calls do no harm, so a caller checks once, at the end.
#pragma once

#include "engine/language/smolvlm.h"

// Without this after a question, the model leans to "yes".
#define SC_BRIEFLY "\nAnswer the question using a single word or phrase."

typedef struct sc_dialogue sc_dialogue;

// The model must have been through the graph's first pass. Fails if its tokenizer is not
// SmolVLM2's.
sc_dialogue *sc_dialogue_open(sc_smolvlm *model, sc_graph *graph, sc_error *error);
void sc_dialogue_close(sc_dialogue *dialogue);

// Forgets the last exchange, and opens the user's turn. `pause` is as in sc_question, or NULL.
void sc_begin_dialogue(sc_dialogue *dialogue, bool (*pause)(void *user), void *user);
// The same, but keeps the first `length` tokens of the last one, which must have ended well.
void sc_resume_dialogue(sc_dialogue *dialogue, int length, bool (*pause)(void *user), void *user);
void sc_fail_dialogue(sc_dialogue *dialogue, const sc_error *error);
bool sc_check_dialogue(const sc_dialogue *dialogue, sc_error *error); // `error` may be NULL
double sc_paused_seconds(const sc_dialogue *dialogue);

// Each adds the frame that was just loaded for `see`. Tiles come row by row, before the whole.
void sc_show_tile(sc_dialogue *dialogue, int row, int column);
void sc_show_picture(sc_dialogue *dialogue);

void sc_add_text(sc_dialogue *dialogue, const char *text);
void sc_add_token(sc_dialogue *dialogue, int token);
void sc_add_question(sc_dialogue *dialogue, const char *text); // and opens the model's turn

// The logits of the token that would follow, until the next call. NULL after an error.
const float *sc_next_logits(sc_dialogue *dialogue);
int sc_end_token(const sc_dialogue *dialogue); // with which the model ends its turn
sc_tokenizer *sc_dialogue_tokenizer(const sc_dialogue *dialogue);

// Going back to an earlier length costs nothing, so a picture serves any number of questions.
int sc_dialogue_length(const sc_dialogue *dialogue);
void sc_rewind_dialogue(sc_dialogue *dialogue, int length);

typedef struct {
    const char *question;
    float margin; // the log-odds of "yes" against "no"
    float share;  // the probability that the reply is either
} sc_yes_or_no;

// Asks each as if it alone came next, in as few passes as hold them, and adds none of them.
void sc_ask_yes_or_no(sc_dialogue *dialogue, sc_yes_or_no *questions, int count);
