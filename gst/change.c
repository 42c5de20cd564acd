#include "gst/change.h"

#include <math.h>

// Seconds after a change at which the picture is used all the same. These give the detections that
// confirm who has come or gone, and a last window in which nothing moves. After them come two looks
// a minute, so that one can confirm the other. All are a little under a whole number of keyframes.
static const double SECOND_LOOKS[] = {0.95, 1.95, 4.95, 8.95}, REFRESH = 59.95;

// In levels of 255.
static const float LEAST_CHANGE = 8, LEAST_SHIFT = 5; // of one cell, and of them all
static const float MOST_NOISE = 160; // in one sample, at its worst; more than that is a change

static const float QUIET_SHARE = 0.9f; // of the cells, whose unevenness is taken for noise
static const float ABOVE_NOISE = 3.8f; // times the largest of those: six deviations
static const float CODING_ERROR = 2; // and levels more, since an encoder keeps noise in odd blocks

enum { STEPS = 8, BINS = 32 * STEPS }; // of a histogram: in a level, and in all

// Noise is judged between nearby cells, so that a change which is large but faint is not taken for
// it. Next neighbours often share an encoder's block.
static bool differ(const float *now, const float *before, int count, float samples) {
    float shift = 0, largest = 0;
    for (int i = 0; i < count; i++)
        shift += (now[i] - before[i]) / (float)count;
    int sizes[BINS] = {0}, noise = 0;
    for (int i = 0; i < count; i++) {
        int near = (i + 2) % count;
        float unevenness = fabsf(now[i] - before[i] - now[near] + before[near]) / (float)M_SQRT2;
        sizes[MIN((int)(unevenness * STEPS), BINS - 1)]++;
        largest = MAX(largest, fabsf(now[i] - before[i] - shift));
    }
    for (int below = 0; (float)below < QUIET_SHARE * (float)count;)
        below += sizes[noise++];
    float limit =
        MIN(ABOVE_NOISE * (float)noise / STEPS + CODING_ERROR, MOST_NOISE / sqrtf(samples));
    return fabsf(shift) >= LEAST_SHIFT || largest >= MAX(limit, LEAST_CHANGE);
}

static bool has_changed(const sc_glimpse *now, const sc_glimpse *before) {
    bool changed =
        now->width != before->width || now->height != before->height || now->count != before->count;
    for (int c = 0; c < SC_COMPONENTS && !changed; c++)
        changed = differ(now->cells[c], before->cells[c], now->count, now->samples[c]);
    return changed;
}

static double next_look(double last) {
    double refreshed = floor(last / REFRESH) * REFRESH;
    size_t looks = refreshed > 0 ? 1 : G_N_ELEMENTS(SECOND_LOOKS);
    for (size_t i = 0; i < looks; i++)
        if (last < refreshed + SECOND_LOOKS[i])
            return refreshed + SECOND_LOOKS[i];
    return refreshed + REFRESH;
}

// The comparison is with the last frame used, not the last seen, so that a slow drift adds up.
void sc_change_judge(sc_change *change, sc_keyframe *keyframe, const sc_view *view, double time) {
    bool is_new = view->keeps_unchanged || has_changed(&change->latest, &change->used);
    if (is_new)
        change->changed_at = time;
    keyframe->fingerprint = change->latest.fingerprint;
    keyframe->unchanged =
        !is_new && time - change->changed_at < next_look(change->used_at - change->changed_at);
    if (keyframe->unchanged)
        return;
    change->used = change->latest;
    change->used_at = time;
}

void sc_change_judge_picture(sc_change *change, sc_keyframe *keyframe, const sc_view *view,
                             double time) {
    sc_glimpse_picture(&change->latest, keyframe->now, view);
    sc_change_judge(change, keyframe, view, time);
}
