// A look at a frame: its pictures go to the vision-language model, which answers or describes.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/frame.h"
#include "engine/engine.h"
#include "engine/look/answer.h"
#include "engine/look/description.h"
#include "engine/look/reading.h"
#include "engine/look/turns.h"
#include "engine/news/announcer.h"
#include "kernels/host.h"

enum { MOST_TILES = 6, GREY = 128 };

// A part of a frame, in pixels.
typedef struct {
    int left, top, right, bottom;
} area;

static float in_pixels(float fraction, int side) { // within the frame, even for NaN
    return fminf(fmaxf(fraction, 0), 1) * (float)side;
}

static area scale_box(sc_box box, const sc_frame *frame) {
    return (area){(int)in_pixels(box.x, frame->width), (int)in_pixels(box.y, frame->height),
                  (int)ceilf(in_pixels(sc_right(box), frame->width)),
                  (int)ceilf(in_pixels(sc_bottom(box), frame->height))};
}

// Paints over `zone` in `copy`, which is the engine's of `part`.
static void hide(sc_engine *engine, sc_tensor copy, area part, area zone, int pixel_size) {
    zone = (area){sc_max(zone.left, part.left), sc_max(zone.top, part.top),
                  sc_min(zone.right, part.right), sc_min(zone.bottom, part.bottom)};
    if (zone.left >= zone.right || zone.top >= zone.bottom)
        return;
    uint8_t grey[SC_MAX_FRAME_SIDE * SC_CHANNELS];
    memset(grey, GREY, sizeof grey);
    sc_tensor bytes = sc_rows(engine->graph, copy, zone.top - part.top, zone.bottom - zone.top);
    bytes = sc_columns(engine->graph, bytes, (zone.left - part.left) * pixel_size,
                       (zone.right - zone.left) * pixel_size);
    engine->backend->write(engine->backend, bytes, grey, 0);
}

static sc_frame crop_to(const sc_frame *frame, area part) {
    return (sc_frame){
        frame->pixels + part.top * frame->stride + (size_t)part.left * frame->pixel_size,
        part.right - part.left, part.bottom - part.top, frame->pixel_size, frame->stride};
}

static void load(sc_engine *engine, const sc_frame *frame, area part, const sc_ignored *ignored) {
    sc_frame crop = crop_to(frame, part);
    sc_error error;
    if (!sc_check_frame(&crop, &error))
        sc_fail_dialogue(engine->dialogue, &error);
    if (!sc_check_dialogue(engine->dialogue, NULL)) // a cancelled look's frame may be gone
        return;
    sc_tensor copy = sc_load_frame(engine->graph, engine->look.see, &crop);
    for (int i = 0; i < sc_min(ignored->zone_count, SC_MAX_ZONES); i++)
        hide(engine, copy, part, scale_box(sc_box_of(ignored->zones[i]), frame), frame->pixel_size);
}

static area whole_of(const sc_frame *frame) {
    return (area){0, 0, frame->width, frame->height};
}

typedef struct {
    int columns, rows; // none if one tile would do
} grid;

// The tiles are as nearly square as they can be, and are enlarged by four at most.
static grid choose_grid(const sc_engine *engine, const sc_frame *frame) {
    grid tiles = {1, 1};
    for (;;) {
        int width = frame->width / tiles.columns, height = frame->height / tiles.rows;
        grid finer = {tiles.columns + (width >= height), tiles.rows + (width < height)};
        if (finer.columns * finer.rows > MOST_TILES ||
            sc_max(width, height) <= engine->look.config.side / 2)
            return tiles.columns * tiles.rows > 1 ? tiles : (grid){0};
        tiles = finer;
    }
}

// Neighbours have `shared` quarters of a tile in common.
static area tile_of(const sc_frame *frame, grid tiles, int index, int shared) {
    int step = 4 - shared, x = index % tiles.columns * step, y = index / tiles.columns * step;
    int across = tiles.columns * step + shared, down = tiles.rows * step + shared;
    return (area){frame->width * x / across, frame->height * y / down,
                  frame->width * (x + 4) / across, frame->height * (y + 4) / down};
}

static void show(sc_engine *engine, const sc_frame *frame, grid tiles, const sc_ignored *ignored) {
    for (int i = 0; i < tiles.columns * tiles.rows; i++) {
        load(engine, frame, tile_of(frame, tiles, i, 0), ignored);
        sc_show_tile(engine->dialogue, i / tiles.columns, i % tiles.columns);
    }
    load(engine, frame, whole_of(frame), ignored);
    sc_show_picture(engine->dialogue);
}

// The model reads a tile far better alone than among the others. They overlap, so that a word on a
// border is whole in one of them.
static void read_print(sc_engine *engine, sc_witness *witness, const sc_frame *frame, grid tiles,
                       const sc_ignored *ignored) {
    sc_readings readings = {.count = 0};
    int start = sc_dialogue_length(engine->dialogue);
    for (int i = -1; i < tiles.columns * tiles.rows && sc_check_dialogue(engine->dialogue, NULL);
         i++) {
        sc_rewind_dialogue(engine->dialogue, start);
        load(engine, frame, i < 0 ? whole_of(frame) : tile_of(frame, tiles, i, 1), ignored);
        sc_show_picture(engine->dialogue);
        witness->pictures = sc_dialogue_length(engine->dialogue);
        if (i >= 0)
            sc_read_tile(&readings, witness);
        else if (sc_read_whole(&readings, witness))
            break;
    }
    sc_report_readings(&engine->reply, &readings);
}

static bool can_look(const sc_engine *engine, const sc_frame *frame, sc_error *error) {
    if (!engine->dialogue)
        return SC_FAIL(error, "there is no look: %s", engine->plan.no_look);
    if (engine->is_looking)
        return SC_FAIL(error, "a look cannot begin in another's pause");
    return sc_check_frame(frame, error);
}

// By infrared light, or nearly so: compression leaves a little colour in any picture.
static bool is_colourless(const sc_frame *frame) {
    enum { SAMPLES = 64, TINGE = 20 };
    int coloured = 0;
    for (size_t y = 0; y < SAMPLES; y++)
        for (size_t x = 0; x < SAMPLES; x++) {
            const uint8_t *pixel = frame->pixels + y * frame->height / SAMPLES * frame->stride +
                                   x * frame->width / SAMPLES * frame->pixel_size;
            coloured += abs(pixel[0] - pixel[1]) + abs(pixel[1] - pixel[2]) > TINGE;
        }
    return coloured < SAMPLES * SAMPLES / 50;
}

// After a caption, or else with the feature of one that was made earlier.
static void weigh_places(sc_witness *witness, sc_captioner *captioner, const float *feature) {
    sc_phrases *phrases = &captioner->model.phrases;
    sc_choices *choices = &captioner->checks.choices;
    if (feature && choices->choice_count && phrases->width <= SC_SCENE_WIDTH) {
        sc_compare_phrases(phrases, (sc_matrix){feature, 1, phrases->width});
        sc_weigh_choices(choices);
    }
    sc_list_denied(choices, "room", witness->denied_places, sizeof witness->denied_places);
}

// What the glance has found: in the source that the question names, or else in this frame.
static bool take_glance(sc_witness *witness, sc_engine *engine, const sc_frame *frame,
                        const sc_question *question, const sc_source_view *source,
                        sc_error *error) {
    sc_window *window = question->window;
    sc_caption caption;
    if (!source->caption && !window) {
        sc_window_clear(window = engine->look_window);
        sc_window_ignore(window, &source->ignored);
        if (!sc_window_add(window, frame, NULL, 0, true, error))
            return false;
    }
    if (window && !sc_window_caption(window, &caption, error))
        return false;
    const sc_caption *glance = window ? &caption : source->caption;
    witness->facts = *glance->facts;
    weigh_places(witness, &engine->captioner, window ? NULL : source->feature);
    if (!window || glance->start == glance->end) // a clip's objects are of other frames
        witness->object_count = glance->object_count;
    if (window)
        snprintf(witness->plain, sizeof witness->plain, "%s", glance->text);
    memcpy(witness->objects, glance->objects, sizeof witness->objects);
    return true;
}

static uint64_t mix(uint64_t hash, const void *bytes, size_t count) {
    for (size_t at = 0; at < count; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at,
               count - at < sizeof word ? count - at : sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    return hash;
}

// Of all that decides what the model is shown.
static uint64_t fingerprint(const sc_frame *frame, grid tiles, const sc_ignored *ignored) {
    int sizes[] = {frame->width, frame->height, frame->pixel_size, tiles.columns,
                   ignored->zone_count};
    uint64_t hash = mix(mix(0, sizes, sizeof sizes), ignored->zones, sizeof ignored->zones);
    for (size_t y = 0; y < (size_t)frame->height; y++)
        hash =
            mix(hash, frame->pixels + y * frame->stride, (size_t)frame->width * frame->pixel_size);
    return hash;
}

// A further question about the same pixels, as of a camera at rest, finds them in the dialogue.
static void show_unless_shown(sc_engine *engine, const sc_frame *frame, grid tiles,
                              const sc_question *question, const sc_ignored *ignored) {
    uint64_t seen = fingerprint(frame, tiles, ignored);
    if (engine->shown.length && engine->shown.fingerprint == seen) {
        sc_resume_dialogue(engine->dialogue, engine->shown.length, question->pause, question->user);
        return;
    }
    sc_begin_dialogue(engine->dialogue, question->pause, question->user);
    show(engine, frame, tiles, ignored);
    engine->shown.fingerprint = seen;
    engine->shown.length = sc_dialogue_length(engine->dialogue);
}

static sc_answer look(sc_engine *engine, sc_witness *witness, const sc_frame *frame,
                      const sc_question *question, const sc_ignored *ignored) {
    sc_reply *reply = &engine->reply;
    grid tiles = question->high_detail ? choose_grid(engine, frame) : (grid){0};
    sc_query query = {.is_open = true};
    if (question->text)
        sc_read_question(&query, question->text, witness->claims,
                         sc_dialogue_tokenizer(engine->dialogue));
    if (query.asks_to_read) {
        engine->shown.length = 0;
        sc_begin_dialogue(engine->dialogue, question->pause, question->user);
        read_print(engine, witness, frame, tiles, ignored);
        return (sc_answer){.text = reply->text};
    }
    show_unless_shown(engine, frame, tiles, question, ignored);
    witness->pictures = engine->shown.length;
    if (question->turn_count > 0 && *query.text && !query.asks_to_describe && !query.asks_who)
        sc_recall_turns(witness, question);
    if (*query.text)
        return sc_answer_question(witness, reply, &query);
    sc_write_description(witness, reply);
    return (sc_answer){.text = *reply->text ? reply->text : SC_NO_DESCRIPTION};
}

static bool end_look(sc_engine *engine, double began, sc_error *error) {
    sc_dialogue *dialogue = engine->dialogue;
    engine->is_looking = false;
    if (!sc_check_dialogue(dialogue, NULL))
        engine->shown.length = 0;
    engine->effort.runs[SC_LOOK_STAGE]++;
    engine->effort.seconds[SC_LOOK_STAGE] +=
        sc_clock_seconds() - began - sc_paused_seconds(dialogue);
    return sc_check_dialogue(dialogue, error);
}

bool sc_ask(sc_engine *engine, sc_answer *answer, const sc_frame *frame,
            const sc_question *question, sc_error *error) {
    sc_source_view source = question->monitor ? sc_monitor_source(question->monitor)
                                              : (sc_source_view){SC_STATE_OK, .blocklist = ""};
    if (question->text && !sc_check_question(question->text, error))
        return false;
    if (source.state != SC_STATE_OK && source.state != SC_STATE_STARTING) {
        *answer = (sc_answer){.text = sc_state_sentence(source.state)};
        return true;
    }
    if (!can_look(engine, frame, error) || !sc_check_turns(engine, question, error))
        return false;
    if (!engine->look_window)
        return SC_FAIL(error, "a look needs an engine with a model and backbones");
    if (!question->monitor && question->window)
        source.ignored = *sc_window_ignored(question->window);

    sc_dialogue *dialogue = engine->dialogue;
    sc_witness witness = {dialogue, .is_colourless = is_colourless(frame),
                          .claims = &engine->captioner.model.claims, .blocklist = source.blocklist,
                          .may_guess_gender = source.may_guess_gender};
    if (!take_glance(&witness, engine, frame, question, &source, error))
        return false;
    double began = sc_clock_seconds();
    engine->is_looking = true;
    *answer = look(engine, &witness, frame, question, &source.ignored);
    engine->look_facts = witness.facts;
    answer->facts = &engine->look_facts;
    return end_look(engine, began, error);
}

bool sc_probe(sc_engine *engine, float margins[SC_MOST_QUESTIONS], const sc_frame *frame,
              sc_request request, const sc_question *asker, sc_error *error) {
    if (!can_look(engine, frame, error))
        return false;
    sc_ignored ignored = sc_monitor_source(asker->monitor).ignored;
    sc_yes_or_no asked[SC_MOST_QUESTIONS];
    int count = 0;
    for (; request.questions[count]; count++)
        asked[count].question = request.questions[count];
    double began = sc_clock_seconds();
    engine->is_looking = true;
    engine->shown.length = 0;
    sc_begin_dialogue(engine->dialogue, asker->pause, asker->user);
    load(engine, frame, scale_box(request.box, frame), &ignored);
    sc_show_picture(engine->dialogue);
    sc_ask_yes_or_no(engine->dialogue, asked, count);
    for (int i = 0; i < count; i++)
        margins[i] = asked[i].margin;
    return end_look(engine, began, error);
}

sc_facts sc_glimpse(sc_engine *engine, const sc_frame *frame, sc_box box) {
    float feature[SC_SCENE_WIDTH];
    sc_frame crop = crop_to(frame, scale_box(box, frame));
    sc_matrix context = {feature, 1, engine->context.siglip.feature.cols};
    sc_error error;
    if (!engine->captioner.model.has_phrases || context.cols > SC_SCENE_WIDTH ||
        !sc_check_frame(&crop, &error) || !sc_run_context(engine, feature, &crop, &error))
        return (sc_facts){.people = 0};
    return sc_find_facts(&engine->captioner, &(sc_observation){.features.context = context});
}

bool sc_describe(sc_engine *engine, sc_answer *answer, const sc_frame *frame, sc_error *error) {
    return sc_ask(engine, answer, frame, &(sc_question){.text = NULL}, error);
}

static int likeliest(sc_dialogue *dialogue) {
    const float *logits = sc_next_logits(dialogue);
    int best = 0;
    for (int i = 0, all = logits ? sc_token_count(sc_dialogue_tokenizer(dialogue)) : 0; i < all;
         i++)
        best = logits[i] > logits[best] ? i : best;
    return best;
}

bool sc_benchmark_look(sc_engine *engine, sc_look_times *times, const sc_frame *frame,
                       sc_error *error) {
    enum { PROMPT = 80, FURTHER = 20 };
    if (!can_look(engine, frame, error))
        return false;
    sc_dialogue *dialogue = engine->dialogue;
    double began = sc_clock_seconds();
    engine->shown.length = 0;
    sc_begin_dialogue(dialogue, NULL, NULL);
    show(engine, frame, (grid){0}, &(sc_ignored){0});
    double seen = sc_clock_seconds();
    sc_rewind_dialogue(dialogue, sc_min(sc_dialogue_length(dialogue), PROMPT));
    for (int i = sc_dialogue_length(dialogue); i < PROMPT; i++)
        sc_add_text(dialogue, "a");
    int token = likeliest(dialogue);
    double prompted = sc_clock_seconds();
    for (int i = 0; i < FURTHER; i++) {
        sc_add_token(dialogue, token);
        token = likeliest(dialogue);
    }
    *times = (sc_look_times){seen - began, prompted - seen,
                             .token = (sc_clock_seconds() - prompted) / FURTHER};
    return sc_check_dialogue(dialogue, error);
}
