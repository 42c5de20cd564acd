// How attention's operands are laid out for attention_tile.h.
//
// Queries are transposed into panels, so that each has a lane to itself. Keys and values are copied
// a block at a time, since rows that lie far apart would share a few sets of the cache. In coarse
// attention, a lane holds two 16-bit codes in place of a float, and so does twice the work.
#pragma once

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/simd.h"
#include "kernels/host.h"

enum {
    BLOCK = 16 * TILE_HEIGHT, // keys
    TOP_PAIRED = 4095,        // the largest code
    MOST_PAIRED = 128,        // products of codes that a sum can hold
};
_Static_assert((int)BLOCK <= MOST_PAIRED, "a block's sums must fit 32 bits");

static const float UNSEEN = -1e30f; // the score of a key that is out of sight

typedef vector panel_row[TILE_VECTORS];

// TILE_WIDTH queries, on their way through the keys.
typedef struct {
    panel_row step;  // from a query's product with a key to its score, a power of two
    panel_row best;  // the highest score so far
    panel_row total; // of the weights so far, each of which is 2^(score - best)
    wholes shared[TILE_VECTORS], first[TILE_VECTORS], end[TILE_VECTORS]; // their sights
    int count;
    int open;         // they all see this many of the first keys
    int reach;        // and none sees more than this many
    panel_row rows[]; // a head's `pitch` of the queries, then of the weighted sums of values
} query_panel;

typedef struct {
    const sc_op *op;
    int head;    // of keys
    int sharers; // the heads of queries that it serves
    int width;
    int pitch; // the width, with room for whole tiles and vectors
    bool paired;
} attention_head;

typedef struct {
    float *keys, *values; // [BLOCK, pitch]
    panel_row *scores;    // [BLOCK]
    int first, count;
    float key_step, value_step; // what a code stands for
} key_block;

static attention_head head_of(const sc_op *op, int index) {
    int width = op->in.cols / op->heads;
    int pitch = sc_groups(sc_groups(width, TILE_HEIGHT) * TILE_HEIGHT, LANES) * LANES;
    bool paired = HAS_PAIRED_PRODUCTS && op->coarse && width <= MOST_PAIRED;
    return (attention_head){op, index, op->in.cols / op->key.cols, width, pitch, paired};
}

// Queries are numbered row by row, and within a row by the heads that share these keys.
static float *query_in(sc_tensor tensor, const attention_head *head, int query) {
    size_t own = (size_t)head->head * head->sharers + query % head->sharers;
    return sc_row(tensor, query / head->sharers) + own * head->width;
}

// Rounds both, and puts the first in each lane's lower half.
INLINE vector pair_up(vector low, vector high) {
    return (vector)(((lane_bits)(low + ROUNDER) & 0xffff) | (lane_bits)(high + ROUNDER) << 16);
}

// Value k of a query or a key is paired with value k + this.
static int paired_width(const attention_head *head) {
    return sc_groups(head->width, 2);
}

static void pair_queries(query_panel *panel, const attention_head *head, int v) {
    vector largest = splat(1e-30f);
    for (int k = 0; k < head->width; k++)
        largest = LARGER(largest, magnitude(panel->rows[k][v]));
    vector gain = (float)TOP_PAIRED / largest;
    for (int k = 0, half = paired_width(head); k < half; k++)
        panel->rows[k][v] = pair_up(panel->rows[k][v] * gain, panel->rows[half + k][v] * gain);
    panel->step[v] /= gain;
}

// The processor does not foresee the use of rows that lie so far apart.
INLINE void fetch_queries(sc_tensor tensor, const attention_head *head, int first, int end) {
    for (int i = first; i < end; i++)
        for (int k = 0; k < head->width; k += LINE)
            __builtin_prefetch(query_in(tensor, head, i) + k);
}

static void note_sights(query_panel *panel, const attention_head *head, sc_interval queries) {
    panel->open = INT32_MAX;
    panel->reach = 0;
    for (int i = 0; i < sc_groups(panel->count, LANES) * LANES; i++) {
        sc_sight sight =
            sc_sight_of(head->op, sc_min(queries.first + i, queries.end - 1) / head->sharers);
        panel->shared[i / LANES][i % LANES] = sight.shared;
        panel->first[i / LANES][i % LANES] = sight.first;
        panel->end[i / LANES][i % LANES] = sight.end;
        panel->open = sc_min(panel->open, sight.shared < sight.first ? sight.shared : sight.end);
        panel->reach = sc_max(panel->reach, sight.end);
    }
}

// Takes as many of these queries as fit. Spare lanes repeat the last.
static void take_queries(query_panel *panel, const attention_head *head, sc_interval queries) {
    panel->count = sc_min(TILE_WIDTH, queries.end - queries.first);
    note_sights(panel, head, queries);
    for (int v = 0; v * LANES < panel->count; v++) {
        int next = queries.first + (v + 1) * LANES;
        fetch_queries(head->op->in, head, next, sc_min(next + LANES, queries.end));
        const float *from[LANES];
        for (int i = 0; i < LANES; i++)
            from[i] = query_in(head->op->in, head,
                               sc_min(queries.first + v * LANES + i, queries.end - 1));
        for (int k = 0; k < head->pitch; k += LANES) {
            vector square[LANES];
            for (int i = 0; i < LANES; i++)
                square[i] = k < head->width ? load(from[i] + k, head->width - k) : splat(0);
            transpose(square);
            UNROLLED for (int i = 0; i < LANES; i++) {
                panel->rows[k + i][v] = square[i];
                panel->rows[head->pitch + k + i][v] = splat(0);
            }
        }
        panel->step[v] = splat((float)M_LOG2E / sqrtf((float)head->width));
        panel->best[v] = splat(UNSEEN);
        panel->total[v] = splat(0);
        if (head->paired)
            pair_queries(panel, head, v);
    }
}

static void give_results(const query_panel *panel, const attention_head *head, int first) {
    for (int v = 0; v * LANES < panel->count; v++) {
        int count = sc_min(LANES, panel->count - v * LANES);
        float *to[LANES];
        for (int i = 0; i < count; i++)
            to[i] = query_in(head->op->out, head, first + v * LANES + i);
        vector share = choose(panel->best[v] == UNSEEN, splat(0), 1 / panel->total[v]);
        for (int k = 0; k < head->width; k += LANES) {
            vector square[LANES];
            UNROLLED for (int i = 0; i < LANES; i++) square[i] =
                panel->rows[head->pitch + k + i][v] * share;
            transpose(square);
            for (int i = 0; i < count; i++)
                store(to[i] + k, square[i], head->width - k);
        }
    }
}

// Rows are padded with zeros, to the pitch and to whole tiles. Returns the largest magnitude.
static float copy_block(float *to, sc_tensor from, const attention_head *head,
                        const key_block *block) {
    int width = head->width, pitch = head->pitch,
        padded = sc_min(BLOCK, block->count + TILE_HEIGHT);
    from = sc_corner(from, block->first, head->head * width, width);
    vector largest = splat(1e-30f);
    for (int j = 0; j < block->count; j++, to += pitch) {
        vector in_row = splat(0);
        for (int k = 0; k < pitch; k += LANES) {
            vector x = k < width ? load_in_column(from, j, k, width - k) : splat(0);
            in_row = LARGER(in_row, magnitude(x));
            store(to + k, x, LANES);
        }
        largest = LARGER(largest, in_row);
    }
    memset(to, 0, sizeof *to * pitch * (padded - block->count));
    return largest_lane(largest);
}

// Pairs lie along what is summed over: within each key, and between neighbouring rows of values.
static void pair_block(key_block *block, const attention_head *head) {
    size_t pitch = head->pitch, half = paired_width(head);
    float gain = 1 / block->key_step;
    for (float *key = block->keys; key < block->keys + block->count * pitch; key += pitch)
        for (size_t k = 0; k < half; k += LANES)
            store(key + k, pair_up(load(key + k, LANES) * gain, load(key + half + k, LANES) * gain),
                  LANES);
    gain = 1 / block->value_step;
    for (size_t j = 0; j < (size_t)block->count; j += 2) {
        const float *even = block->values + j * pitch, *odd = even + pitch;
        for (size_t k = 0; k < pitch; k += LANES)
            store(block->values + j / 2 * pitch + k,
                  pair_up(load(even + k, LANES) * gain, load(odd + k, LANES) * gain), LANES);
    }
}

static void take_keys(key_block *block, const attention_head *head) {
    float largest_key = copy_block(block->keys, head->op->key, head, block);
    float largest_value = copy_block(block->values, head->op->value, head, block);
    block->key_step = head->paired ? largest_key / TOP_PAIRED : 1;
    block->value_step = head->paired ? largest_value / TOP_PAIRED : 1;
    if (head->paired)
        pair_block(block, head);
}
