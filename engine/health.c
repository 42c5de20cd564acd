#include "engine/health.h"

#include <math.h>

#include "kernels/host.h"

// Compressed video of a quiet room can repeat exactly for half a minute.
static const double FROZEN_SECONDS = 40;

enum { ROWS = 48, COLUMNS = 64, MASKED = -1, MASK_LEVEL = 128 };
enum { DARK_LEVEL = 24 };           // of 255; nearly all of a dark frame is below it
enum { VISIBLE_CHANGE = 8 };        // in a cell
enum { LEAST_EDGE = 4, BINS = 64 }; // levels between a cell and its neighbours, counted in quarters
static const float LIT_SHARE = 0.01f, EDGE_SHARE = 0.002f;
static const float TEXTURE = 2.5f;  // a median edge that no sensor's noise reaches, once averaged
static const float ABOVE_NOISE = 7; // an edge, in medians

static float mean_grey(const sc_frame *frame, int row, int column, uint64_t *hash) {
    int top = row * frame->height / ROWS, left = column * frame->width / COLUMNS;
    int bottom = sc_max((row + 1) * frame->height / ROWS, top + 1);
    int right = sc_max((column + 1) * frame->width / COLUMNS, left + 1);
    uint32_t sum = 0, masked = 0, count = (bottom - top) * (right - left);
    for (int y = top; y < bottom; y++) {
        const uint8_t *pixel = frame->pixels + y * frame->stride + (size_t)left * frame->pixel_size;
        for (int x = left; x < right; x++, pixel += frame->pixel_size) {
            sum += 2 * pixel[0] + 5 * pixel[1] + pixel[2];
            masked += pixel[0] == MASK_LEVEL && pixel[1] == MASK_LEVEL && pixel[2] == MASK_LEVEL;
        }
        *hash = (*hash ^ sum) * 0x100000001b3; // FNV-1a's step, over the running sums
    }
    return masked == count ? MASKED : (float)sum / (8 * (float)count);
}

// Shrinks the frame into the cells. Returns whether it is new.
static bool take_in(sc_health *health, const sc_frame *frame, uint64_t fingerprint) {
    uint64_t hash = 1;
    bool changed = false, is_known = false;
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) {
            float grey = mean_grey(frame, row, column, &hash);
            changed |= fabsf(grey - health->cells[row][column]) > VISIBLE_CHANGE;
            health->cells[row][column] = grey;
        }
    hash = fingerprint ? fingerprint : hash;
    for (int i = 0; i < SC_VERSIONS; i++)
        is_known |= health->seen[i] == hash;
    if (!is_known) {
        health->seen[health->next] = hash;
        health->next = (health->next + 1) % SC_VERSIONS;
    }
    return changed || !is_known;
}

// Whether neither this cell nor any within `reach` of it is masked, even in part.
static bool is_clear(const sc_health *health, int row, int column, int reach) {
    for (int y = sc_max(row - reach, 0); y <= sc_min(row + reach, ROWS - 1); y++)
        for (int x = sc_max(column - reach, 0); x <= sc_min(column + reach, COLUMNS - 1); x++)
            if (health->cells[y][x] == MASKED)
                return false;
    return true;
}

static bool is_dark(const sc_health *health) {
    int cells = 0, lit = 0;
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            if (is_clear(health, row, column, 1)) {
                cells++;
                lit += health->cells[row][column] >= DARK_LEVEL;
            }
    return (float)lit < LIT_SHARE * (float)cells;
}

// What lies on the lens is out of focus: it may shade from light to dark, but has no edges.
static bool is_covered(const sc_health *health) {
    const float(*cell)[COLUMNS] = health->cells;
    int edges[BINS * 4] = {0}, cells = 0;
    for (int y = 1; y < ROWS - 1; y++)
        for (int x = 1; x < COLUMNS - 1; x++)
            if (is_clear(health, y, x, 2)) {
                float around = cell[y - 1][x] + cell[y + 1][x] + cell[y][x - 1] + cell[y][x + 1];
                edges[sc_min((int)fabsf(4 * cell[y][x] - around), BINS * 4 - 1)]++;
                cells++;
            }
    int median = 0, sharp = 0;
    for (int below = edges[0]; 2 * below < cells;)
        below += edges[++median];
    float noise = ((float)median + 0.5f) / 4;
    for (int i = (int)(4 * fmaxf(LEAST_EDGE, ABOVE_NOISE * noise)); i < BINS * 4; i++)
        sharp += edges[i];
    return noise < TEXTURE && (float)sharp <= EDGE_SHARE * (float)cells;
}

sc_condition sc_check_health(sc_health *health, const sc_frame *frame, uint64_t fingerprint,
                             double time) {
    if (!frame->pixels || frame->width < 1 || frame->height < 1 || frame->pixel_size < 3)
        return SC_USABLE; // for the caption to refuse, with a reason
    if (take_in(health, frame, fingerprint) || time < health->checked_at)
        health->changed_at = time;
    health->checked_at = time;
    if (is_dark(health))
        return SC_DARK;
    if (is_covered(health))
        return SC_COVERED;
    return time - health->changed_at >= FROZEN_SECONDS ? SC_FROZEN : SC_USABLE;
}
