// What the CPU backend's files share.
#pragma once

#include "kernels/cpu/pool.h"
#include "kernels/cpu/simd.h"
#include "kernels/host.h"

// One operation, being run.
typedef struct {
    const sc_op *op;
    const sc_simd *simd;
    sc_pool *pool;
    int threads;
    size_t scratch_floats; // each thread's share of the workspace
} sc_job;

static inline float *sc_scratch(const sc_job *job, int thread) {
    return (float *)job->op->workspace.data + thread * job->scratch_floats;
}

typedef struct {
    void (*run)(const sc_job *job);
    void (*each_row)(const sc_job *job, int row, int thread); // of the output, in place of `run`
    size_t (*scratch_floats)(const sc_simd *simd, const sc_op *op); // NULL if it needs none
    bool is_light; // a row is too little work for a task
} sc_kernel;

void sc_run_rows(const sc_job *job, const sc_kernel *kernel);

extern const sc_kernel sc_cpu_resize, sc_cpu_max_pool, sc_cpu_linear, sc_cpu_int8_linear,
    sc_cpu_attend, sc_cpu_norm, sc_cpu_attend_additive, sc_cpu_lstm_step, sc_cpu_lstm,
    sc_cpu_top_words, sc_cpu_rms_norm, sc_cpu_gate, sc_cpu_rotate;

enum { SC_BLOCK_HEIGHT = 210 }; // a task's most rows: whole tiles for every instruction set

// Part `part` of `parts` nearly equal ones, cut at multiples of `unit`.
sc_interval sc_split(int total, int unit, int part, int parts);

// A product's output is cut into `down` times `across` tasks, `each` for a thread if they are few.
typedef struct {
    int down, across;
} sc_tiling;

typedef struct {
    sc_interval rows, outputs;
} sc_part;

sc_tiling sc_cut_product(const sc_job *job, int each);
sc_part sc_task_part(const sc_job *job, sc_tiling cut, int task);

// Weights are stored as panels, each [inputs, tile_width], so that a tile reads them in order.
void sc_pack_weights(const sc_simd *simd, sc_tensor to, const float *from, size_t stride);

// In INT8, a panel holds for each group [quads, tile_width, SC_QUAD] codes, then each output's
// scale, and then the sum of its weights.
void sc_pack_int8_weights(const sc_simd *simd, sc_tensor to, const float *from, size_t stride);
size_t sc_int8_row_size(int inputs);
size_t sc_int8_workspace_size(const sc_op *op);

// Runs a linear layer on this thread.
void sc_multiply(const sc_simd *simd, const sc_op *op);
