// Turns a panel of weights in INT6 into one in INT8, for simd.c. job.h has both layouts.
#pragma once

#include "kernels/cpu/lanes.h"
#include "kernels/int8.h"

enum { INT6_DISTANCE = 64 }; // in vectors, at which to prefetch

#define WIDENED_VECTORS(group) (((group) / SC_QUAD + 2) * TILE_VECTORS)

INLINE void widen_int6_run(lane_bits *restrict to, const lane_bits *restrict from) {
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
        lane_bits last = {0};
        UNROLLED for (int quad = 0; quad < SC_STORED_QUADS; quad++) {
            int i = quad * TILE_VECTORS + v;
            if (i * LANES % LINE == 0)
                __builtin_prefetch(from + INT6_DISTANCE + i);
            to[i] = from[i];
            last |= (from[i] & 0x03030303) << (6 - 2 * quad);
        }
        to[SC_STORED_QUADS * TILE_VECTORS + v] = last;
    }
}

// Returns where the next group is.
INLINE const void *widen_int6_group(lane_bits *restrict to, const lane_bits *restrict from,
                                    int group) {
    for (int run = 0; run < group; run += SC_RUN) {
        widen_int6_run(to, from);
        to += (size_t)(SC_STORED_QUADS + 1) * TILE_VECTORS;
        from += (size_t)SC_STORED_QUADS * TILE_VECTORS;
    }
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
        vector total = __builtin_convertvector((wholes)(from[v] << 16) >> 16, vector);
        to[v] = from[v] >> 16 << 16;
        to[TILE_VECTORS + v] = (lane_bits)((vector)to[v] * total);
    }
    return from + TILE_VECTORS;
}

static void widen_int6(void *widened, const void *panel, int depth) {
    size_t group = sc_group_size(depth), size = WIDENED_VECTORS(group);
    for (size_t i = 0; i < depth / group; i++)
        panel = widen_int6_group((lane_bits *)widened + i * size, panel, (int)group);
}
