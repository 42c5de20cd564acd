// Packs quantised weights into panels, as job.h lays them out.
#include <string.h>

#include "kernels/cpu/job.h"
#include "kernels/int8.h"

static size_t group_size(sc_type type, size_t weights) {
    return type == SC_INT6_WEIGHTS ? weights / SC_QUAD * SC_STORED_QUADS + sizeof(uint32_t)
                                   : weights + 2 * sizeof(float);
}

size_t sc_int8_row_size(sc_type type, int inputs) {
    return inputs / sc_group_size(inputs) * group_size(type, sc_group_size(inputs));
}

// One output's words for one group, which lie `width` apart. Without weights, they are zero.
static void pack_group(uint32_t *to, size_t width, const float *from, int count, sc_type type) {
    int8_t codes[SC_LARGEST_GROUP] = {0};
    float scale = from ? sc_quantise_weights(codes, from, count, type) : 0;
    int total = 0;
    for (int k = 0; k < count; k++)
        total += codes[k];
    for (int k = 0; k < count; k += SC_QUAD)
        if (type == SC_INT8_WEIGHTS || k % SC_RUN < SC_STORED_QUADS * SC_QUAD) {
            memcpy(to, codes + k, SC_QUAD);
            to += width;
        }
    memcpy(to, &scale, sizeof scale);
    if (type == SC_INT6_WEIGHTS)
        *to |= (uint16_t)total;
    else
        memcpy(to + width, &(float){scale * (float)total}, sizeof *to);
}

void sc_pack_int8_weights(const sc_simd *simd, sc_tensor to, const float *from, size_t stride) {
    int width = simd->tile_width, group = sc_group_size(to.cols);
    uint32_t *panel = to.data;
    for (int top = 0; top < to.rows; top += width)
        for (int first = 0; first < to.cols; first += group) {
            for (int j = 0; j < width; j++)
                pack_group(panel + j, width,
                           top + j < to.rows ? from + (top + j) * stride + first : NULL, group,
                           to.type);
            panel += width * group_size(to.type, group) / sizeof *panel;
        }
}
