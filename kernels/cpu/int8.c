// Linear layers and convolutions in INT8. The input is quantised once, into the workspace. A tile
// then reads each pixel of a patch where it lies, so nothing is gathered.
#include "kernels/int8.h"

#include <string.h>

#include "kernels/cpu/job.h"

enum { CODED_AT_ONCE = 16 * 1024, TASKS = 6 }; // the last for each thread

// Of a row of inputs or of weights: each group is its codes and two floats.
static size_t quantised_size(int count, int group) {
    return (size_t)count / group * (sizeof(sc_quantised_inputs) + group);
}

size_t sc_int8_row_size(int inputs) {
    return quantised_size(inputs, sc_group_size(inputs));
}

static size_t input_row_size(const sc_op *op) {
    return sc_int8_passes(op) * quantised_size(op->in.cols, sc_group_size(op->weight.cols));
}

// A convolution over single pixels is a linear layer over those that it does not step over.
static bool has_patches(const sc_op *op) {
    return op->kind == SC_OP_CONVOLVE && (op->shape.size > 1 || op->shape.padding > 0);
}

static int count_quantised(const sc_op *op) {
    return has_patches(op) ? op->in.rows : op->out.rows;
}

static const float *input_row(const sc_op *op, int row) {
    sc_shape shape = op->shape;
    if (op->kind == SC_OP_CONVOLVE && !has_patches(op))
        row = (row / shape.out_width * shape.in_width + row % shape.out_width) * shape.step;
    return sc_row(op->in, row);
}

size_t sc_int8_workspace_size(const sc_op *op) {
    return (count_quantised(op) + 1) * input_row_size(op);
}

void sc_pack_int8_weights(const sc_simd *simd, sc_tensor to, const float *from, size_t stride) {
    size_t width = simd->tile_width, group = sc_group_size(to.cols);
    int8_t *panel = to.data;
    for (size_t top = 0; top < (size_t)to.rows; top += width)
        for (size_t first = 0; first < (size_t)to.cols; first += group) {
            float *scales = (float *)(panel + group * width), *totals = scales + width;
            for (size_t j = 0; j < width; j++) {
                int8_t codes[SC_LARGEST_GROUP] = {0};
                scales[j] =
                    top + j < (size_t)to.rows
                        ? sc_quantise_weights(codes, from + (top + j) * stride + first, (int)group)
                        : 0;
                int total = 0;
                for (size_t k = 0; k < group; k++)
                    total += codes[k];
                totals[j] = scales[j] * (float)total;
                for (size_t k = 0; k < group; k += SC_QUAD)
                    memcpy(panel + k * width + j * SC_QUAD, codes + k, SC_QUAD);
            }
            panel = (int8_t *)(totals + width);
        }
}

typedef struct {
    const sc_job *job;
    sc_shape shape; // a linear layer's is one line of single pixels
    int group, rows_at_once;
    size_t row_size;
    sc_tiling cut;
} product;

// Row -1 is zeros, for whatever hangs over a picture's edge.
static char *quantised_row(const product *self, int row) {
    return (char *)self->job->op->workspace.data + (row + 1) * self->row_size;
}

static void quantise_task(const void *argument, int task, int thread) {
    (void)thread;
    const product *self = argument;
    const sc_op *op = self->job->op;
    int first = task * self->rows_at_once;
    for (int row = first; row < sc_min(first + self->rows_at_once, count_quantised(op)); row++)
        self->job->simd->quantise_row(quantised_row(self, row), input_row(op, row), op);
}

static void find_patch(const char **taps, const product *self, int pixel) {
    sc_shape shape = self->shape;
    int left = pixel % shape.out_width * shape.step - shape.padding;
    int top = pixel / shape.out_width * shape.step - shape.padding;
    for (int y = top; y < top + shape.size; y++)
        for (int x = left; x < left + shape.size; x++) {
            bool inside = x >= 0 && x < shape.in_width && y >= 0 && y < shape.in_height;
            *taps++ = quantised_row(self, inside ? y * shape.in_width + x : -1);
        }
}

static void multiply_task(const void *argument, int task, int thread) {
    (void)thread;
    const product *self = argument;
    const sc_op *op = self->job->op;
    const sc_simd *simd = self->job->simd;
    sc_part part = sc_task_part(self->job, self->cut, task);
    int taps = self->shape.size * self->shape.size;
    const char *pixels[SC_BLOCK_HEIGHT * SC_MOST_TAPS];
    for (int i = part.rows.first; i < part.rows.end; i++)
        find_patch(pixels + (size_t)(i - part.rows.first) * taps, self, i);

    size_t row_size = sc_int8_row_size(op->weight.cols), panel_size = row_size * simd->tile_width;
    int tiles = sc_max(1, sc_groups(part.rows.end - part.rows.first, simd->tile_height));
    sc_tile tile = {
        .taps = taps,
        .depth = op->in.cols,
        .group = self->group,
        .passes = sc_int8_passes(op),
        .addend_stride = op->other.stride,
        .out_stride = op->out.stride,
        .activation = op->activation,
        .ahead_step =
            tiles > 1 ? sc_groups(simd->tile_width, tiles * sc_int8_passes(op)) : simd->tile_width,
    };
    for (int j = part.outputs.first; j < part.outputs.end; j += simd->tile_width) {
        tile.width = sc_min(simd->tile_width, part.outputs.end - j);
        tile.panel = (const char *)op->weight.data + j * row_size;
        tile.ahead = (const char *)tile.panel + panel_size;
        tile.bias = op->bias.rows ? sc_row(op->bias, 0) + j : NULL;
        for (int i = part.rows.first; i < part.rows.end; i += simd->tile_height) {
            tile.height = sc_min(simd->tile_height, part.rows.end - i);
            tile.pixels = pixels + (size_t)(i - part.rows.first) * taps;
            tile.addend = op->other.rows ? sc_row(op->other, i) + j : NULL;
            tile.out = sc_row(op->out, i) + j;
            simd->int8_tile(&tile);
            tile.ahead += tile.ahead_step * tile.passes * op->weight.cols;
        }
    }
}

static void multiply(const sc_job *job) {
    const sc_op *op = job->op;
    sc_shape line = {op->out.rows, 1, op->out.rows, 1, .size = 1, .step = 1};
    int group = sc_group_size(op->weight.cols);
    product self = {job,
                    has_patches(op) ? op->shape : line,
                    group,
                    .rows_at_once = sc_groups(CODED_AT_ONCE, op->in.cols),
                    .row_size = input_row_size(op),
                    .cut = sc_cut_product(job, TASKS)};
    memset(quantised_row(&self, -1), 0, self.row_size);
    sc_pool_run(job->pool, quantise_task, &self, sc_groups(count_quantised(op), self.rows_at_once));
    sc_pool_run(job->pool, multiply_task, &self, self.cut.down * self.cut.across);
}

const sc_kernel sc_cpu_int8_linear = {.run = multiply};
