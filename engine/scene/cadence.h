// Which of a live source's keyframes the detector must search, and which SigLIP may pass over.
// docs/networks.md has the rules in words.
#pragma once

#include "engine/scene/tracker.h"

// A little under the round figure, since keyframes do not come exactly on time.
#define SC_WINDOW_SECONDS 4.9

typedef struct {
    double searched_at; // leaving out detections that only confirmed
    double settled_at;  // when a detection last left nothing to confirm
    bool unconfirmed;   // people have changed or are in doubt, so the next keyframe is searched too
    float steady_change; // with less motion than this, a keyframe keeps the last one's context
} sc_cadence;

sc_cadence sc_start_cadence(void);

bool sc_is_detection_due(const sc_cadence *cadence, double time);
void sc_note_detection(sc_cadence *cadence, const sc_people *found);

// `change` is a keyframe's sc_largest_change. `likeness` is the cosine of a new context with the
// one before it, or 0.
bool sc_may_keep_context(const sc_cadence *cadence, float change);
void sc_note_context(sc_cadence *cadence, float likeness, float change);
