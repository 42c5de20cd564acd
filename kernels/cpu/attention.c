// Attention of every kind, cut into tasks: each takes some of the queries of one head of keys.
// attention_tile.h does the work, unless there is only one row of queries.
#include <math.h>
#include <string.h>

#include "kernels/cpu/job.h"

enum {
    MOST_QUERIES = 512, // of a task, so that they and their results stay near the core
    TASKS = 2,          // for each thread, at least
};

static int key_heads(const sc_op *op) {
    return op->heads / (op->in.cols / op->key.cols);
}

static int queries_per_head(const sc_op *op) {
    return op->in.rows * (op->in.cols / op->key.cols);
}

static int parts_per_head(const sc_job *job) {
    int queries = queries_per_head(job->op);
    int wanted = sc_groups(TASKS * job->threads, key_heads(job->op));
    return sc_max(sc_groups(queries, MOST_QUERIES),
                  sc_min(wanted, sc_groups(queries, job->simd->tile_width)));
}

static void attend_task(const void *argument, int task, int thread) {
    const sc_job *job = argument;
    int parts = parts_per_head(job);
    sc_interval queries =
        sc_split(queries_per_head(job->op), job->simd->tile_width, task % parts, parts);
    job->simd->attend(job->op, task / parts, queries, sc_scratch(job, thread));
}

static sc_tensor head_rows(sc_tensor of, int first, int end, int head, int width) {
    of.rows = end;
    return sc_corner(of, first, head * width, width);
}

// So few queries would leave most lanes idle, and would not repay the copying of their keys.
static void attend_row_task(const void *argument, int key_head, int thread) {
    const sc_job *job = argument;
    const sc_op *op = job->op;
    const sc_simd *simd = job->simd;
    int width = op->in.cols / op->heads, sharers = queries_per_head(op);
    sc_sight sight = sc_sight_of(op, 0);
    float *shared = sc_scratch(job, thread), *own = shared + sight.shared; // their scores
    float scale = 1 / sqrtf((float)width);
    for (int head = key_head * sharers; head < (key_head + 1) * sharers; head++) {
        const float *query = sc_row(op->in, 0) + (size_t)head * width;
        float *out = sc_row(op->out, 0) + (size_t)head * width;
        simd->dot_rows(shared, query, head_rows(op->key, 0, sight.shared, key_head, width), scale);
        simd->dot_rows(own, query, head_rows(op->key, sight.first, sight.end, key_head, width),
                       scale);
        simd->softmax(shared, sight.shared + sight.end - sight.first);
        memset(out, 0, width * sizeof *out);
        simd->add_rows(out, shared, head_rows(op->value, 0, sight.shared, key_head, width));
        simd->add_rows(out, own, head_rows(op->value, sight.first, sight.end, key_head, width));
    }
}

static void attend(const sc_job *job) {
    if (job->op->in.rows == 1)
        sc_pool_run(job->pool, attend_row_task, job, key_heads(job->op));
    else
        sc_pool_run(job->pool, attend_task, job, key_heads(job->op) * parts_per_head(job));
}

static size_t attend_scratch(const sc_simd *simd, const sc_op *op) {
    size_t tiled = simd->attend_scratch(op, sc_min(queries_per_head(op), MOST_QUERIES));
    return tiled > (size_t)op->key.rows ? tiled : (size_t)op->key.rows;
}

const sc_kernel sc_cpu_attend = {attend, .scratch_floats = attend_scratch};
