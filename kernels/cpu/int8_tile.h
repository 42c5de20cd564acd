// A tile of a matrix product in INT8, for simd.c.
#pragma once

#include "kernels/cpu/tile.h"
#include "kernels/int8.h"

typedef int16_t pairs __attribute__((vector_size(sizeof(vector))));
typedef wholes whole_sums[TILE_HEIGHT][TILE_VECTORS];
typedef const sc_quantised_inputs *tile_inputs[TILE_HEIGHT];

#if defined(ADD_QUADS) || defined(ADD_LANE_QUADS) || defined(PAIRS)
enum { HAS_FAST_INT8 = true };
#elif defined(ADD_QUADS_SLOWLY)
enum { HAS_FAST_INT8 = false };
#define ADD_QUADS ADD_QUADS_SLOWLY
#else
enum { HAS_FAST_INT8 = false };

INLINE wholes ADD_QUADS(wholes sum, wholes a, wholes b) {
    UNROLLED for (int shift = 0; shift < 32; shift += 8) sum +=
        (a >> shift & 0xff) * ((wholes)((lane_bits)b << (24 - shift)) >> 24);
    return sum;
}
#endif

INLINE wholes input_quad(const sc_quantised_inputs *inputs, size_t input) {
    int32_t quad;
    memcpy(&quad, inputs->codes + input, sizeof quad);
    return quad + (wholes){0};
}

INLINE wholes weight_quads(const int8_t *run, size_t input, int v) {
    wholes quads;
    memcpy(&quads, run + input * TILE_WIDTH + v * sizeof quads, sizeof quads);
    return quads;
}

#ifdef PAIRS

// A whole run is summed in 16 bits, which takes nine instructions where four quads would take 12.
// The registers hold those partial sums, so the 32-bit ones stay in memory.
INLINE void add_run(whole_sums sums, tile_inputs inputs, const int8_t *run, size_t first,
                    int height) {
    pairs partial[TILE_HEIGHT][TILE_VECTORS];
    UNROLLED for (size_t k = 0; k < SC_RUN; k += SC_QUAD) {
        wholes weights[TILE_VECTORS];
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) weights[v] = weight_quads(run, k, v);
        UNROLLED for (int i = 0; i < height; i++) {
            wholes quad = input_quad(inputs[i], first + k);
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
                pairs products = (pairs)PAIRS(quad, weights[v]);
                partial[i][v] = k ? partial[i][v] + products : products;
                __asm__ volatile("" : "+v"(partial[i][v])); // or all the products would wait
            }
        }
    }
    UNROLLED for (int i = 0; i < height; i++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
        sums[i][v] += (wholes)JOIN_PAIRS(partial[i][v]);
        __asm__ volatile("" : "+m"(sums[i][v]));
    }
}

#elif defined(ADD_LANE_QUADS)

// One vector holds a row's whole run. The lane must be a constant, even without optimisation.
INLINE void add_run(whole_sums sums, tile_inputs inputs, const int8_t *run, size_t first,
                    int height) {
    wholes quads[TILE_HEIGHT];
    UNROLLED for (int i = 0; i < height; i++) memcpy(&quads[i], inputs[i]->codes + first, SC_RUN);
#define ADD_LANE(lane)                                                                             \
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {                                              \
        wholes weights = weight_quads(run, (size_t)(lane)*SC_QUAD, v);                             \
        UNROLLED for (int i = 0; i < height; i++) {                                                \
            sums[i][v] = (wholes)ADD_LANE_QUADS(sums[i][v], quads[i], lane, weights);              \
            __asm__ volatile("" : "+w"(sums[i][v])); /* or sums are moved about, and spill */      \
        }                                                                                          \
    }
    ADD_LANE(0);
    ADD_LANE(1);
    ADD_LANE(2);
    ADD_LANE(3);
#undef ADD_LANE
}

#else

INLINE void add_run(whole_sums sums, tile_inputs inputs, const int8_t *run, size_t first,
                    int height) {
    _Pragma("GCC unroll 1") for (size_t k = 0; k < SC_RUN; k += SC_QUAD) {
        UNROLLED for (int i = 0; i < height; i++) {
            wholes quad = input_quad(inputs[i], first + k);
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[i][v] =
                (wholes)ADD_QUADS(sums[i][v], quad, weight_quads(run, k, v));
        }
    }
}

#endif

typedef struct {
    const int8_t *weights;
    const char *ahead;
} int8_cursor;

// After each run. A tile that is alone on its panel waits for memory, and does best to fetch its
// own weights into the first cache. Several tiles share out the fetching of the next panel.
INLINE void fetch_weights(int8_cursor *at, size_t step) {
    enum { DISTANCE = 4096, RUN_SIZE = SC_RUN * TILE_WIDTH, LINE_SIZE = LINE * sizeof(float) };
    if (step == RUN_SIZE) {
        UNROLLED for (int i = 0; i < RUN_SIZE; i += LINE_SIZE)
            __builtin_prefetch(at->weights + DISTANCE + i);
        return;
    }
    for (size_t i = 0; i < step; i += LINE_SIZE)
        __builtin_prefetch(at->ahead + i, 0, 2);
    at->ahead += step;
}

INLINE void add_group(tile_sums out, tile_inputs inputs, int8_cursor *at, const sc_tile *tile,
                      int height) {
    whole_sums sums;
    UNROLLED for (int i = 0; i < height; i++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
        sums[i][v] = (wholes){0};
    size_t group = tile->group, step = tile->ahead_step * SC_RUN;
    for (size_t first = 0; first < group; first += SC_RUN) {
        add_run(sums, inputs, at->weights, first, height);
        at->weights += (size_t)SC_RUN * TILE_WIDTH;
        fetch_weights(at, step);
    }
    const float *scales = (const float *)at->weights, *totals = scales + TILE_WIDTH;
    UNROLLED for (int i = 0; i < height; i++) UNROLLED for (size_t v = 0; v < TILE_VECTORS; v++) {
        vector sum = __builtin_convertvector(sums[i][v], vector) * load(scales + v * LANES, LANES);
        out[i][v] =
            out[i][v] + sum * inputs[i]->step + load(totals + v * LANES, LANES) * inputs[i]->low;
    }
    at->weights = (const int8_t *)(totals + TILE_WIDTH);
}

INLINE void accumulate_int8(tile_sums out, const sc_tile *tile, int height) {
    int8_cursor at = {tile->panel, tile->ahead};
    size_t group_size = sizeof(sc_quantised_inputs) + tile->group;
    for (int tap = 0; tap < tile->taps; tap++)
        for (size_t done = 0, offset = 0; done < (size_t)tile->depth; done += tile->group) {
            const int8_t *weights = at.weights;
            for (int pass = 0; pass < tile->passes; pass++, offset += group_size) {
                tile_inputs inputs;
                UNROLLED for (int i = 0; i < height; i++) inputs[i] =
                    (const sc_quantised_inputs *)(tile->pixels[i * tile->taps + tap] + offset);
                __asm__ volatile("" : : "r"(out) : "memory"); // the registers are for whole sums
                at.weights = weights;
                add_group(out, inputs, &at, tile, height);
            }
        }
}

static void multiply_int8_tile(const sc_tile *tile) {
    tile_sums sums;
    UNROLLED for (int i = 0; i < TILE_HEIGHT; i++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
        sums[i][v] = splat(0);
    for (int i = 0; i < tile->height; i++)
        fetch_outputs(tile, i);
    UNROLLED for (int height = TILE_HEIGHT; height > 0; height--) {
        if (height == tile->height)
            accumulate_int8(sums, tile, height);
    }
    finish_tile(sums, tile);
}

INLINE void quantise_groups(char *to, const float *row, const sc_op *op, int group) {
    enum { AHEAD = 2 * SC_LARGEST_GROUP };
    size_t size = sizeof(sc_quantised_inputs) + group;
    for (const float *end = row + op->in.cols; row < end; row += group) {
        UNROLLED for (int i = 0; i < group; i += LINE) __builtin_prefetch(row + AHEAD + i);
        _Alignas(vector) float stirred[SC_LARGEST_GROUP];
        if (op->stirred)
            sc_stir(stirred, row);
        const float *from = op->stirred ? stirred : row;
        vector high = splat(-INFINITY), minus_low = high;
        UNROLLED for (int i = 0; i < group; i += 2 * LANES) {
            vector a = load(from + i, LANES), b = load(from + i + LANES, LANES);
            high = LARGER(high, LARGER(a, b));
            minus_low = LARGER(minus_low, LARGER(-a, -b));
        }
        sc_quantise_inputs((sc_quantised_inputs *)to, from, group, -largest_lane(minus_low),
                           largest_lane(high));
        if (op->fine)
            sc_quantise_rest((sc_quantised_inputs *)(to + size), from, group,
                             (sc_quantised_inputs *)to);
        to += sc_int8_passes(op) * size;
    }
}

static void quantise_row(char *to, const float *row, const sc_op *op) {
    UNROLLED for (int halvings = 0; SC_LARGEST_GROUP >> halvings >= SC_LEAST_GROUP; halvings++) {
        if (SC_LARGEST_GROUP >> halvings == sc_group_size(op->weight.cols))
            quantise_groups(to, row, op, SC_LARGEST_GROUP >> halvings);
    }
}
