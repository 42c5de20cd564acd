// The engine's insides, for its own files and for the tests that look at one stage.
#pragma once

#include "engine/caption/captioner.h"
#include "engine/language/reply.h"
#include "engine/news/inquiry.h"
#include "engine/scene/tracker.h"
#include "engine/vision/vision.h"

// A row of motion has the context, and then the grid and whether that is known.
enum { SC_MOTION_EXTRA = SC_MOTION_VALUES + 1 };

struct sc_engine {
    sc_backend *backend;
    sc_graph *graph;
    sc_plan plan;
    bool int8;
    sc_effort effort;
    sc_origin origin; // of the features that it makes
    unsigned streams; // 0 without backbones

    sc_queries queries; // what the detector last gave

    sc_context_backbone context;
    sc_detector detector;
    sc_captioner captioner; // has no `state` without a model
    sc_smolvlm look;
    sc_network *networks[SC_MAX_NETWORKS + 1]; // those of the above that are in use, then NULL

    const char *no_look;   // why there is none
    sc_dialogue *dialogue; // NULL without it
    bool is_looking;
    struct {
        uint64_t fingerprint;
        int length;         // 0 if there are none
    } shown;                // the pictures with which the dialogue begins
    sc_window *look_window; // for a frame that comes with no other
    sc_reply reply;         // the last look's
    sc_facts look_facts;
};

#define SC_NO_DESCRIPTION "There is no description of this picture."

// What a look must know of a live source.
typedef struct {
    sc_state state;
    sc_ignored ignored;
    const char *blocklist;
    bool may_guess_gender;
    const sc_caption *caption; // the latest, or NULL
    const float *feature;      // SigLIP's, of that caption's keyframe
} sc_source_view;

sc_source_view sc_monitor_source(const sc_monitor *monitor);
const sc_ignored *sc_window_ignored(const sc_window *window);

void sc_window_feed_tracks(sc_window *window, sc_tracks *tracks); // from now on
const sc_people *sc_window_people(const sc_window *window);       // as its tracker last reported

// Those of its caption, without decoding one. It must hold a keyframe, and its engine a model.
sc_facts sc_window_facts(sc_window *window);

// Of a part of a frame, by SigLIP alone. If that fails, all are unsure.
sc_facts sc_glimpse(sc_engine *engine, const sc_frame *frame, sc_box box);

// Has the look answer a request's questions about its part of a frame. Of `asker`, only the monitor
// and the pause are used.
bool sc_probe(sc_engine *engine, float margins[SC_MOST_QUESTIONS], const sc_frame *frame,
              sc_request request, const sc_question *asker, sc_error *error);

// The stages. Their frames must have passed sc_check_frame. The detector fills engine->queries.
bool sc_run_context(sc_engine *engine, float *feature, const sc_frame *frame, sc_error *error);
bool sc_run_motion(sc_engine *engine, float *grid, const sc_frame *now, const sc_frame *earlier,
                   sc_error *error);
bool sc_run_detector(sc_engine *engine, const sc_frame *frame, sc_error *error);

// The last stage, as sc_run_captioner has it.
bool sc_run_head(sc_engine *engine, sc_caption *caption, const sc_features *features,
                 const sc_observation *seen, sc_error *error);
