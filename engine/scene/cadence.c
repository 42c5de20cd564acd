#include "engine/scene/cadence.h"

#include <math.h>

static const double DETECTION_SECONDS = 0.9; // a little under one, too

// A picture is steady if two contexts are this alike. It stays so until it moves much more than it
// did then, and more than faintly.
static const float STEADY = 0.95f, MOST_QUICKENING = 1.5f, FAINT_CHANGE = 0.04f;

sc_cadence sc_start_cadence(void) {
    return (sc_cadence){.searched_at = -INFINITY};
}

bool sc_is_detection_due(const sc_cadence *self, double time) {
    return self->unconfirmed || time - self->searched_at >= DETECTION_SECONDS;
}

// A crowd changes all the time. So a confirmation is never confirmed, and they stop once a whole
// window has needed them.
void sc_note_detection(sc_cadence *self, const sc_people *found) {
    double time = found->time, gap = time - self->searched_at;
    bool is_settled = !found->arrived && !found->left && !found->has_doubt;
    if (is_settled || gap > SC_WINDOW_SECONDS)
        self->settled_at = time;
    if (!self->unconfirmed || gap >= DETECTION_SECONDS)
        self->searched_at = time;
    self->unconfirmed =
        !is_settled && !self->unconfirmed && time - self->settled_at < SC_WINDOW_SECONDS;
}

bool sc_may_keep_context(const sc_cadence *self, float change) {
    return change < self->steady_change;
}

void sc_note_context(sc_cadence *self, float likeness, float change) {
    self->steady_change = likeness >= STEADY ? fmaxf(MOST_QUICKENING * change, FAINT_CHANGE) : 0;
}
