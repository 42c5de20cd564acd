// The sliding window. A keyframe goes through the backbones once, and only its features are kept.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/frame.h"
#include "engine/engine.h"
#include "engine/scene/cadence.h"
#include "engine/scene/light.h"
#include "engine/scene/tiles.h"
#include "kernels/host.h"

// The least cosines between two keyframes of one scene, and between two that hold the same things.
static const float SAME_SCENE = 0.75f, SAME_THINGS = 0.88f;

static const double NEXT_KEYFRAME = 0.5; // seconds; after a longer gap, some motion went unseen

enum { PRESENT_KEYFRAMES = 3 }; // that a live source's facts rest on: a second's worth

struct sc_window {
    sc_engine *engine;
    sc_tracker *tracker;
    sc_tracks *tracks; // its monitor's, or NULL
    sc_queries tiled;  // of all the tiles of a frame
    sc_ignored ignored;
    bool live, guesses_gender;
    bool had_person;     // by the last caption's facts
    float aspect;        // of the newest keyframe
    double restarted_at; // earlier detections are the tracker's alone
    sc_cadence cadence;
    int count;
    size_t context_width, motion_width;
    double times[SC_MAX_KEYFRAMES];
    unsigned relit;          // a bit for each keyframe
    float *context, *motion; // oldest first
    float rows[];
};

sc_window *sc_window_open(sc_engine *engine, sc_error *error) {
    if (!engine->streams) {
        sc_set_error(error, "the engine was opened without backbones");
        return NULL;
    }
    size_t context = engine->context.siglip.feature.cols, motion = context + SC_MOTION_EXTRA;
    sc_queries tiled = engine->queries;
    size_t queries = (size_t)SC_MAX_TILES * tiled.count,
           rows = SC_MAX_KEYFRAMES * (context + motion);
    size_t values = rows + queries * (tiled.state_width + tiled.classes + 1 + 4);
    sc_window *window = calloc(1, sizeof *window + sizeof(float) * values);
    if (!window || !(window->tracker = sc_tracker_open(&engine->queries))) {
        sc_set_error(error, "there is not enough memory for a window");
        free(window);
        return NULL;
    }
    window->engine = engine;
    window->cadence = sc_start_cadence();
    window->restarted_at = -INFINITY;
    window->context_width = context;
    window->motion_width = motion;
    window->context = window->rows;
    window->motion = window->rows + SC_MAX_KEYFRAMES * context;
    tiled.states = window->rows + rows;
    tiled.logits = tiled.states + queries * tiled.state_width;
    tiled.boxes = tiled.logits + queries * (tiled.classes + 1);
    window->tiled = tiled;
    return window;
}

void sc_window_close(sc_window *window) {
    if (window)
        sc_tracker_close(window->tracker);
    free(window);
}

void sc_window_clear(sc_window *window) {
    sc_tracker_clear(window->tracker, !window->live); // a camera's objects never share an id
    window->count = 0;
    window->relit = 0;
    window->had_person = false;
    window->restarted_at = -INFINITY;
    window->cadence = sc_start_cadence();
}

const sc_ignored *sc_window_ignored(const sc_window *window) {
    return &window->ignored;
}

void sc_window_ignore(sc_window *window, const sc_ignored *ignored) {
    window->ignored = *ignored;
}

void sc_window_feed_tracks(sc_window *window, sc_tracks *tracks) {
    window->tracks = tracks;
}

void sc_window_guess_gender(sc_window *window, bool may_guess) {
    window->guesses_gender = may_guess;
}

const sc_people *sc_window_people(const sc_window *window) {
    return sc_tracker_people(window->tracker);
}

static float *context_row(const sc_window *window, int row) {
    return window->context + row * window->context_width;
}

static float *motion_row(const sc_window *window, int row) {
    return window->motion + row * window->motion_width;
}

static void drop_oldest(sc_window *window, int dropped) {
    size_t kept = window->count -= dropped;
    window->relit >>= dropped;
    memmove(window->times, window->times + dropped, kept * sizeof *window->times);
    memmove(window->context, context_row(window, dropped),
            kept * window->context_width * sizeof(float));
    memmove(window->motion, motion_row(window, dropped),
            kept * window->motion_width * sizeof(float));
}

static void restart(sc_window *window, double time) {
    drop_oldest(window, window->count - 1);
    window->restarted_at = time;
}

static void forget(sc_window *window, double before) {
    int old = 0;
    while (old < window->count && window->times[old] < before)
        old++;
    drop_oldest(window, old);
    sc_tracker_forget(window->tracker, before);
}

// The cosine of the newest keyframe's context with this one's.
static float likeness(const sc_window *window, int row) {
    int width = (int)window->context_width;
    return width
               ? sc_cosine(context_row(window, window->count - 1), context_row(window, row), width)
               : 1;
}

static bool add_keyframe(sc_window *window, const sc_frame *now, const sc_frame *earlier,
                         double time, bool may_keep_context, sc_error *error) {
    sc_engine *engine = window->engine;
    bool moving = earlier && (engine->streams & SC_MOTION);
    if ((moving && !sc_check_frame(earlier, error)) || !sc_check_frame(now, error))
        return false;
    if (window->count == SC_MAX_KEYFRAMES)
        drop_oldest(window, 1);
    int row = window->count;
    float *context = context_row(window, row), *motion = motion_row(window, row);
    float *grid = motion + window->context_width;
    memset(grid, 0, SC_MOTION_VALUES * sizeof *grid);
    grid[SC_MOTION_VALUES] = moving;
    if (moving && !sc_run_motion(engine, grid, now, earlier, error))
        return false;
    float change = sc_largest_change(grid);
    bool keeps_context =
        may_keep_context && moving && sc_may_keep_context(&window->cadence, change);
    if (keeps_context)
        memcpy(context, context_row(window, row - 1), window->context_width * sizeof *context);
    else if (window->context_width && !sc_run_context(engine, context, now, error))
        return false;
    memcpy(motion, context, window->context_width * sizeof *motion);
    window->relit |= (unsigned)(moving && sc_is_relit(now, earlier, grid)) << row;
    window->times[window->count++] = time;
    window->aspect = (float)now->width / (float)now->height;
    if (!keeps_context)
        sc_note_context(&window->cadence, row ? likeness(window, row - 1) : 0, change);
    return true;
}

static bool search_tiles(sc_window *window, const sc_frame *frame, sc_error *error) {
    for (int i = 0; i < sc_count_tiles(frame); i++) {
        sc_frame tile = sc_tile_of(frame, i);
        if (!sc_run_detector(window->engine, &tile, error))
            return false;
        sc_join_tile(&window->tiled, &window->engine->queries, frame, i);
    }
    return true;
}

static bool detect_objects(sc_window *window, const sc_frame *frame, double time, sc_error *error) {
    if (!(window->engine->streams & SC_OBJECTS))
        return true;
    bool is_tiled = sc_count_tiles(frame) > 1;
    if (is_tiled ? !search_tiles(window, frame, error)
                 : !sc_run_detector(window->engine, frame, error))
        return false;
    const sc_queries *queries = is_tiled ? &window->tiled : &window->engine->queries;
    sc_ignore_queries(queries, &window->ignored);
    sc_tracker_add(window->tracker, queries, window->tracks, time);
    return true;
}

bool sc_window_add(sc_window *window, const sc_frame *now, const sc_frame *earlier, double time,
                   bool detect, sc_error *error) {
    window->live = false;
    return add_keyframe(window, now, earlier, time, false, error) &&
           (!detect || detect_objects(window, now, time, error));
}

static bool is_detection_due(const sc_window *window, double time) {
    const sc_detection *latest = sc_tracker_latest(window->tracker);
    return !latest || latest->time < window->restarted_at ||
           sc_is_detection_due(&window->cadence, time);
}

// Whether the picture is no longer the one that was last searched.
static bool has_drifted(const sc_window *window) {
    int searched = window->count - 1;
    while (searched > 0 && window->times[searched] > sc_tracker_latest(window->tracker)->time)
        searched--;
    return likeness(window, searched) < SAME_THINGS;
}

bool sc_window_follow(sc_window *window, const sc_frame *now, const sc_frame *earlier, double time,
                      sc_error *error) {
    window->live = true;
    if (window->count && time < window->times[window->count - 1]) // the source started again
        sc_window_clear(window);
    bool is_next = window->count && time - window->times[window->count - 1] < NEXT_KEYFRAME;
    if (!add_keyframe(window, now, earlier, time, is_next && !is_detection_due(window, time),
                      error))
        return false;
    if (window->count > 1 && likeness(window, window->count - 2) < SAME_SCENE)
        restart(window, time);
    if (is_detection_due(window, time) || has_drifted(window)) {
        if (!detect_objects(window, now, time, error))
            return false;
        const sc_people *people = sc_window_people(window);
        sc_note_detection(&window->cadence, people);
        if (people->arrived || people->left)
            restart(window, time);
    }
    // Only now, so that objects keep their ids across a long pause between keyframes.
    forget(window, time - SC_WINDOW_SECONDS);
    return true;
}

// `shown` is what a caption must be true to: the whole clip, or a live source's latest detection.
static sc_features features_of(sc_window *window, const sc_detection **shown) {
    sc_features features = {.aspect = window->aspect,
                            .relit = (uint16_t)window->relit,
                            .guess_gender = window->guesses_gender};
    sc_matrix objects = sc_tracker_cluster(window->tracker, window->restarted_at, shown);
    if (window->live && sc_tracker_latest(window->tracker))
        *shown = sc_tracker_latest(window->tracker);
    if (window->engine->streams & SC_CONTEXT)
        features.context = (sc_matrix){window->context, window->count, (int)window->context_width};
    if (window->engine->streams & SC_MOTION)
        features.motion = (sc_matrix){window->motion, window->count, (int)window->motion_width};
    if (window->engine->streams & SC_OBJECTS) {
        features.objects = objects;
        features.evidence = (sc_matrix){(const float *)&(*shown)->evidence, 1, SC_EVIDENCE_WIDTH};
    }
    return features;
}

sc_features sc_window_features(sc_window *window) {
    const sc_detection *shown;
    return features_of(window, &shown);
}

static sc_observation observe(const sc_window *window, sc_features features,
                              const sc_detection *shown) {
    if (window->live) {
        features.context.rows = sc_min(window->count, PRESENT_KEYFRAMES);
        features.context.values = context_row(window, window->count - features.context.rows);
        features.objects.rows = shown->count;
        features.objects.values = shown->sightings->feature; // the others follow it
    }
    const sc_ignored *ignored = &window->ignored;
    return (sc_observation){features, shown->evidence,
                            ignored->zone_count || ignored->least_size[0] > 0, window->live,
                            window->live && window->had_person};
}

sc_facts sc_window_facts(sc_window *window) {
    const sc_detection *shown;
    sc_features features = features_of(window, &shown);
    sc_observation seen = observe(window, features, shown);
    return sc_find_facts(&window->engine->captioner, &seen);
}

bool sc_window_caption(sc_window *window, sc_caption *caption, sc_error *error) {
    if (window->count == 0)
        return SC_FAIL(error, "the window holds no keyframe");
    const sc_detection *shown;
    sc_features features = features_of(window, &shown);
    sc_observation seen = observe(window, features, shown);
    if (!sc_run_head(window->engine, caption, &features, &seen, error))
        return false;
    window->had_person = caption->facts->people > 0;
    caption->detection_time = shown->time;
    caption->start = window->times[0];
    caption->end = window->times[window->count - 1];
    for (int i = 0; i < shown->count; i++)
        if (shown->sightings[i].object.score >= SC_REPORTED_SCORE)
            caption->objects[caption->object_count++] = shown->sightings[i].object;
    return true;
}
