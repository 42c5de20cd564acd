// Where the networks' time goes: their operations, run one by one and summed by kind and shape.
#include <stdlib.h>
#include <string.h>

#include "engine/base/frame.h"
#include "engine/base/median.h"
#include "engine/engine.h"
#include "kernels/host.h"

static const char *const NAMES[SC_OP_KINDS] = {
    [SC_OP_RESIZE] = "resize",
    [SC_OP_MOTION] = "motion",
    [SC_OP_LINEAR] = "linear",
    [SC_OP_CONVOLVE] = "convolve",
    [SC_OP_MAX_POOL] = "max_pool",
    [SC_OP_NORM] = "norm",
    [SC_OP_ADD] = "add",
    [SC_OP_ATTEND] = "attend",
    [SC_OP_LSTM] = "lstm",
    [SC_OP_ATTEND_ADDITIVE] = "additive",
    [SC_OP_LSTM_STEP] = "lstm_step",
    [SC_OP_MAX_ROWS] = "max_rows",
    [SC_OP_GATHER] = "gather",
    [SC_OP_TOP_WORDS] = "top_words",
    [SC_OP_RMS_NORM] = "rms_norm",
    [SC_OP_GATE] = "gate",
    [SC_OP_ROTATE] = "rotate",
    [SC_OP_SCATTER] = "scatter",
    [SC_OP_ATTEND_CAUSAL] = "causal",
};

static const char *precision_of(const sc_op *op) {
    return op->weight.type == SC_INT8_WEIGHTS ? "int8" : op->coarse ? "mixed" : "float";
}

// It counts only the rows that are needed. Causal attention's depth differs from row to row.
static sc_timing timing_of(sc_backend *backend, const sc_op *op, const char *program) {
    int32_t rows = op->kind == SC_OP_SCATTER ? op->in.rows : op->out.rows;
    if (op->needed.rows)
        backend->read(backend, &rows, op->needed);
    return (sc_timing){
        program, NAMES[op->kind], precision_of(op),
        rows,    op->out.cols,    .depth = op->kind == SC_OP_ATTEND_CAUSAL ? 0 : sc_op_depth(op)};
}

static bool are_alike(const sc_timing *a, const sc_timing *b) {
    return a->operation == b->operation && strcmp(a->precision, b->precision) == 0 &&
           a->rows == b->rows && a->cols == b->cols && a->depth == b->depth;
}

static int slowest_first(const void *first, const void *second) {
    double a = ((const sc_timing *)first)->seconds, b = ((const sc_timing *)second)->seconds;
    return (a < b) - (a > b);
}

// `times` has room for the rounds of each operation, and then for those of the peak.
static void measure(sc_timing *groups, double *times, sc_backend *backend, sc_named_program named,
                    size_t rounds) {
    sc_program program = named.program;
    double *peaks = times + program.count * rounds;
    for (size_t round = 0; round < rounds; round++) {
        peaks[round] = backend->peak_gflops ? backend->peak_gflops(backend) : 0;
        for (int i = 0; i < program.count; i++) {
            double start = sc_clock_seconds();
            backend->run(backend, (sc_program){program.ops + i, 1});
            sc_wait(backend);
            times[i * rounds + round] = sc_clock_seconds() - start;
        }
    }
    for (int i = 0; i < program.count; i++) {
        sc_timing own = timing_of(backend, program.ops + i, named.name), *group = groups;
        while (group->count && !are_alike(group, &own))
            group++;
        own.count = group->count + 1;
        own.seconds = group->seconds + sc_median(times + i * rounds, (int)rounds);
        own.peak_gflops = sc_median(peaks, (int)rounds);
        *group = own;
    }
    qsort(groups, program.count, sizeof *groups, slowest_first);
}

bool sc_profile_engine(sc_engine *engine, int rounds,
                       void (*report)(void *context, const sc_timing *timing), void *context,
                       sc_error *error) {
    bool ran = rounds > 0 || SC_FAIL(error, "a profile needs one round at least");
    for (const sc_named_program *next = sc_graph_programs(engine->graph);
         ran && next->program.count; next++) {
        if (!next->name)
            continue;
        size_t count = next->program.count;
        sc_timing *groups = calloc(count, sizeof *groups);
        double *times = calloc((count + 1) * rounds, sizeof *times);
        ran = (groups && times) || SC_FAIL(error, "there is not enough memory for a profile");
        if (ran)
            measure(groups, times, engine->backend, *next, rounds);
        ran = ran && sc_read_tensor(engine->graph, NULL, (sc_tensor){0}, error);
        for (size_t i = 0; ran && i < count; i++)
            if (groups[i].count)
                report(context, &groups[i]);
        free(groups);
        free(times);
    }
    return ran;
}

bool sc_benchmark_detector(sc_engine *engine, const sc_frame *frame, sc_error *error) {
    if (!(engine->streams & SC_OBJECTS))
        return SC_FAIL(error, "the engine was opened without a detector");
    return sc_check_frame(frame, error) && sc_run_detector(engine, frame, error);
}
