#include "tests/cuda/gpu_check/timing.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/cuda/gpu_check/blas.h"
#include "tests/cuda/gpu_check/board.h"

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

// One of a stage, a program and a graph.
typedef struct {
    const networks *nets;
    const stage *stage;
    sc_program program;
    cudaGraphExec_t graph;
} job;

static double median_seconds(job work, int rounds) {
    sc_backend *backend = work.nets->backend;
    sc_gpu *gpu = (sc_gpu *)backend;
    double *times = room_for(rounds, sizeof *times);
    for (int round = 0; round < rounds; round++) {
        double start = seconds_now();
        if (work.stage)
            work.stage->run(work.nets);
        else if (work.graph)
            sc_gpu_check(gpu, cudaGraphLaunch(work.graph, gpu->stream), "launching cuBLAS");
        else
            backend->run(backend, work.program);
        finish_work(backend);
        times[round] = seconds_now() - start;
    }
    qsort(times, rounds, sizeof *times, ascending);
    double median = times[rounds / 2];
    free(times);
    return median;
}

stage_times print_stage_times(const networks *gpus, int count, effort how) {
    stage_times first;
    puts("Milliseconds, with the copies both ways");
    for (int at = 0; at < STAGE_COUNT; at++) {
        printf("  %-24s", gpus->stages[at].name);
        for (int i = 0; i < count; i++) {
            double ms =
                1e3 * median_seconds((job){&gpus[i], .stage = &gpus->stages[at]}, how.rounds);
            printf("%12.3f", ms);
            if (i == 0)
                first.ms[at] = ms;
        }
        putchar('\n');
    }
    print_load();
    return first;
}

int count_kernels(sc_program program) {
    int count = 0;
    for (const sc_op *op = program.ops, *end = op + program.count; op < end; count++)
        op += sc_gpu_kernel_at(op, end).count;
    return count;
}

typedef struct {
    const networks *nets;
    effort how;
    blas *cublas;
    double our_total, cublas_total; // of the products that both make
    bool agree;
} survey;

static double microseconds(const survey *self, sc_program kernel) {
    sc_backend *backend = self->nets->backend;
    int count = self->how.repeats * kernel.count;
    sc_op *ops = room_for(count, sizeof *ops);
    for (int i = 0; i < count; i++) {
        ops[i] = kernel.ops[i % kernel.count];
        ops[i].needed = (sc_tensor){0}; // so that the label's size is what is timed
    }
    job work = {self->nets, .program = {ops, count}};
    backend->run(backend, work.program); // records its graph
    double seconds = median_seconds(work, self->how.rounds);
    sc_gpu_forget_graphs((sc_gpu *)backend);
    free(ops);
    return 1e6 * seconds / self->how.repeats;
}

static sc_op without_cudnn(sc_op op, int tile) {
    op.workspace = (sc_tensor){0};
    op.tile = tile;
    return op;
}

static double our_microseconds(const survey *self, const sc_op *op, int tile) {
    sc_op ours = without_cudnn(*op, tile);
    return microseconds(self, (sc_program){&ours, 1});
}

static void fill(sc_backend *backend, sc_tensor tensor) {
    size_t count = (size_t)tensor.rows * tensor.cols;
    float *values = room_for(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = seeded_noise(0, i);
    backend->write(backend, tensor, values, tensor.cols);
    free(values);
}

// Also checks that cuBLAS is timed on the same product.
static double cublas_microseconds(survey *self, const sc_op *op) {
    sc_backend *backend = self->nets->backend;
    sc_op bare = without_cudnn(*op, 0);
    bare.bias = bare.other = bare.needed = (sc_tensor){0};
    bare.activation = SC_IDENTITY;
    fill(backend, op->in);
    backend->run(backend, (sc_program){&bare, 1});
    float *ours = values_of(backend, op->out);
    fill(backend, op->out);
    job work = {self->nets, .graph = blas_record(self->cublas, op, self->how.repeats)};
    double seconds = median_seconds(work, self->how.rounds);
    cudaGraphExecDestroy(work.graph);
    float *theirs = values_of(backend, op->out);
    if (!(relative_error(ours, theirs, (size_t)op->out.rows * op->out.cols) <= 0.005)) {
        printf(" FAILED: cuBLAS's product differs");
        self->agree = false;
    }
    free(ours);
    free(theirs);
    return 1e6 * seconds / self->how.repeats;
}

static void print_alternatives(survey *self, const sc_op *op, int uses) {
    double ours = our_microseconds(self, op, 0);
    printf(" %7.1f", ours);
    if (blas_takes(op)) {
        double theirs = cublas_microseconds(self, op);
        printf(" %7.1f ", theirs);
        self->our_total += uses * ours;
        self->cublas_total += uses * theirs;
    } else {
        printf("%8s ", "");
    }
    for (int tile = 1; tile <= SC_CUDA_TILES && op->in.cols % SC_OCTET == 0; tile++)
        printf(" %6.1f", our_microseconds(self, op, tile));
}

typedef struct {
    char text[64];
} label;

// Of a fused kernel, its product.
static const sc_op *main_operation(sc_program kernel) {
    return kernel.count > 1 ? &kernel.ops[1] : kernel.ops;
}

// Kernels with one label are timed once.
static label label_of(sc_program kernel) {
    static const char *const names[SC_OP_KINDS] = {
        [SC_OP_RESIZE] = "resize",
        [SC_OP_MOTION] = "motion",
        [SC_OP_LINEAR] = "linear",
        [SC_OP_CONVOLVE] = "convolve",
        [SC_OP_MAX_POOL] = "max pool",
        [SC_OP_NORM] = "norm",
        [SC_OP_ADD] = "add",
        [SC_OP_ATTEND] = "attend",
        [SC_OP_ATTEND_ADDITIVE] = "additive",
        [SC_OP_LSTM_STEP] = "LSTM step",
        [SC_OP_LSTM] = "LSTM",
        [SC_OP_MAX_ROWS] = "max rows",
        [SC_OP_GATHER] = "gather",
        [SC_OP_TOP_WORDS] = "top words",
        [SC_OP_RMS_NORM] = "RMS norm",
        [SC_OP_GATE] = "gate",
        [SC_OP_ROTATE] = "rotate",
        [SC_OP_SCATTER] = "scatter",
        [SC_OP_ATTEND_CAUSAL] = "causal",
    };
    label made;
    const sc_op *op = main_operation(kernel);
    int depth = op->weight.type == SC_WEIGHTS ? op->weight.cols : op->key.rows;
    int used = snprintf(made.text, sizeof made.text, "%s %dx%d", names[op->kind], op->out.rows,
                        op->out.cols);
    if (depth)
        used += snprintf(made.text + used, sizeof made.text - used, "x%d", depth);
    if (op->shape.size)
        snprintf(made.text + used, sizeof made.text - used, " %d/%d", op->shape.size,
                 op->shape.step);
    if (kernel.count > 1)
        snprintf(made.text + used, sizeof made.text - used, ", fused: %s", names[op[1].kind]);
    return made;
}

static int count_like(sc_program kernel, const sc_op *op, const sc_op *end) {
    int count = 0;
    for (; op < end; op += sc_gpu_kernel_at(op, end).count)
        count += strcmp(label_of(sc_gpu_kernel_at(op, end)).text, label_of(kernel).text) == 0;
    return count;
}

static void print_kernel(survey *self, sc_program kernel, int uses) {
    const sc_op *op = main_operation(kernel);
    if (op->kind == SC_OP_CONVOLVE) { // or cuDNN would be checked on whatever was left there
        fill(self->nets->backend, op->in);
        if (op->workspace.cols && op->other.rows)
            fill(self->nets->backend, op->other);
    }
    printf("  %-34s%5d %7.1f", label_of(kernel).text, uses, microseconds(self, kernel));
    if (op->kind == SC_OP_LINEAR || op->kind == SC_OP_CONVOLVE)
        print_alternatives(self, op, uses);
    putchar('\n');
}

static void print_program(survey *self, const char *name, sc_program program) {
    const sc_op *end = program.ops + program.count;
    printf("%s: %d operations in %d kernels\n", name, program.count, count_kernels(program));
    self->our_total = self->cublas_total = 0;
    for (const sc_op *op = program.ops; op < end; op += sc_gpu_kernel_at(op, end).count)
        if (!count_like(sc_gpu_kernel_at(op, end), program.ops, op))
            print_kernel(self, sc_gpu_kernel_at(op, end),
                         count_like(sc_gpu_kernel_at(op, end), op, end));
    if (self->our_total > 0)
        printf("  Plain products: ours take %.0f and cuBLAS's %.0f, so ours have %.0f%% of its "
               "speed\n",
               self->our_total, self->cublas_total, 100 * self->cublas_total / self->our_total);
}

bool print_kernel_times(const networks *gpu, effort how) {
    survey self = {gpu, how, blas_open((sc_gpu *)gpu->backend), .agree = true};
    puts("Microseconds for a kernel that repeats in a graph, and so finds its operands in the "
         "cache.\n"
         "Sizes are rows x columns x inputs or keys, then patch/step. \"As run\" may be cuDNN.\n"
         "A fused kernel also makes the norm before its product, and what follows that.\n"
         "Our products include bias, residual and activation; cuBLAS's do not.");
    printf("%-36s%5s%8s%8s%8s   each of our tiles, largest first\n", "", "uses", "as run", "ours",
           "cuBLAS");
    if (gpu->look.see.count) {
        print_program(&self, "The look's picture", gpu->look.see);
        print_program(&self, "A full batch of tokens", gpu->look.text.batch);
        print_program(&self, "One token", gpu->look.text.step);
        print_program(&self, "A batch's output layer", gpu->look.text.choose);
    } else {
        print_program(&self, "SigLIP", gpu->siglip.program);
        print_program(&self, "Motion", gpu->motion.compare);
        print_program(&self, "DETR", gpu->detr.program);
        print_program(&self, "HMN's encoder", gpu->head.encode);
        print_program(&self, "HMN's decoder, for one word", gpu->head.step);
    }
    blas_close(self.cublas);
    return self.agree;
}
