// The CPU backend: choosing an instruction set, and sending each operation to its kernel.
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/job.h"
#include "kernels/reference/reference.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

typedef struct {
    sc_backend backend;
    const sc_simd *simd;
    sc_pool *pool;
    sc_host_memory arena;
} cpu_backend;

// The operations that are missing here take next to no time or only copy rows, and run as the
// reference.
static const sc_kernel *const kernels[SC_OP_KINDS] = {
    [SC_OP_RESIZE] = &sc_cpu_resize,
    [SC_OP_LINEAR] = &sc_cpu_linear,
    [SC_OP_CONVOLVE] = &sc_cpu_linear,
    [SC_OP_MAX_POOL] = &sc_cpu_max_pool,
    [SC_OP_NORM] = &sc_cpu_norm,
    [SC_OP_ATTEND] = &sc_cpu_attend,
    [SC_OP_ATTEND_ADDITIVE] = &sc_cpu_attend_additive,
    [SC_OP_LSTM_STEP] = &sc_cpu_lstm_step,
    [SC_OP_LSTM] = &sc_cpu_lstm,
    [SC_OP_TOP_WORDS] = &sc_cpu_top_words,
    [SC_OP_RMS_NORM] = &sc_cpu_rms_norm,
    [SC_OP_GATE] = &sc_cpu_gate,
    [SC_OP_ROTATE] = &sc_cpu_rotate,
    [SC_OP_ATTEND_CAUSAL] = &sc_cpu_attend,
};

static const sc_kernel *kernel_of(const sc_op *op) {
    return op->weight.type == SC_INT8_WEIGHTS ? &sc_cpu_int8_linear : kernels[op->kind];
}

static size_t scratch_floats(const cpu_backend *cpu, const sc_op *op) {
    const size_t line = SC_ALIGNMENT / sizeof(float);
    const sc_kernel *kernel = kernel_of(op);
    if (!kernel || !kernel->scratch_floats)
        return 0;
    return (kernel->scratch_floats(cpu->simd, op) + line - 1) / line * line;
}

static size_t workspace_size(const sc_backend *self, const sc_op *op) {
    if (op->weight.type == SC_INT8_WEIGHTS)
        return sc_int8_workspace_size(op);
    return scratch_floats((const cpu_backend *)self, op) * sizeof(float) * self->threads;
}

static size_t weights_size(const sc_backend *self, sc_type type, int outputs, int inputs) {
    int width = ((const cpu_backend *)self)->simd->tile_width;
    size_t row = type == SC_WEIGHTS ? sizeof(uint16_t) * inputs : sc_int8_row_size(inputs);
    return row * sc_groups(outputs, width) * width;
}

static void *allocate(sc_backend *self, size_t bytes) {
    return sc_host_allocate(&((cpu_backend *)self)->arena, bytes);
}

static void write_tensor(sc_backend *self, sc_tensor to, const void *host, size_t host_stride) {
    if (to.type == SC_WEIGHTS)
        sc_pack_weights(((cpu_backend *)self)->simd, to, host, host_stride);
    else if (to.type == SC_INT8_WEIGHTS)
        sc_pack_int8_weights(((cpu_backend *)self)->simd, to, host, host_stride);
    else
        sc_host_write(self, to, host, host_stride);
}

static void run(sc_backend *self, sc_program program) {
    const cpu_backend *cpu = (cpu_backend *)self;
    for (const sc_op *op = program.ops; op < program.ops + program.count; op++) {
        sc_op part = sc_needed_part(op);
        sc_job job = {&part, cpu->simd, cpu->pool, self->threads, scratch_floats(cpu, op)};
        const sc_kernel *kernel = kernel_of(op);
        if (!kernel)
            sc_reference_run(&part);
        else if (kernel->each_row)
            sc_run_rows(&job, kernel);
        else
            kernel->run(&job);
    }
}

enum { PEAK_TASKS = 64, PEAK_ROUNDS = 50000 }; // the first for each thread

static void peak_task(const void *simd, int task, int thread) {
    (void)task, (void)thread;
    ((const sc_simd *)simd)->multiply_in_registers(PEAK_ROUNDS);
}

static double peak_gflops(sc_backend *self) {
    const cpu_backend *cpu = (cpu_backend *)self;
    double start = sc_clock_seconds();
    sc_pool_run(cpu->pool, peak_task, cpu->simd, PEAK_TASKS * self->threads);
    double sums = (double)cpu->simd->tile_height * cpu->simd->tile_width * self->threads;
    return 2 * sums * PEAK_TASKS * PEAK_ROUNDS / (1e9 * (sc_clock_seconds() - start));
}

static void close_backend(sc_backend *self) {
    cpu_backend *cpu = (cpu_backend *)self;
    sc_pool_close(cpu->pool);
    sc_host_free(cpu->arena);
    free(cpu);
}

static const sc_simd *choose_simd(const char *name) {
    const sc_simd *usable[4]; // best first
    int count = 0;
#if defined(__x86_64__)
    unsigned a, b, c, d;
    bool halves = __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
    bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    if (wide && __builtin_cpu_supports("avx512vnni"))
        usable[count++] = &sc_simd_vnni;
    if (wide)
        usable[count++] = &sc_simd_avx512;
    if (halves && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        usable[count++] = &sc_simd_avx2;
#elif defined(__aarch64__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        usable[count++] = &sc_simd_dotprod;
    if (getauxval(AT_HWCAP) & HWCAP_ASIMD)
        usable[count++] = &sc_simd_neon;
#endif
    usable[count++] = &sc_simd_generic;
    for (int i = 0; i < count; i++)
        if (!name || strcmp(name, usable[i]->name) == 0)
            return usable[i];
    return NULL;
}

static int usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

sc_backend *sc_cpu_open(const char *instruction_set, int threads, sc_reason *why) {
    const sc_simd *simd = choose_simd(instruction_set);
    if (!simd) {
        sc_set_reason(why, "this machine has no such backend or instruction set; use auto");
        return NULL;
    }
    threads = sc_min(threads > 0 ? threads : usable_cores(), SC_CPU_MAX_THREADS);
    cpu_backend *cpu = calloc(1, sizeof *cpu);
    if (!cpu || !(cpu->pool = sc_pool_open(threads))) {
        sc_set_reason(why, "its threads could not be started; ask for fewer");
        free(cpu);
        return NULL;
    }
    cpu->simd = simd;
    cpu->backend = (sc_backend){
        .name = "cpu",
        .device = simd->name,
        .threads = threads,
        .real_size = sizeof(float),
        .layout = simd->name,
        .int8 = simd->has_fast_int8 ? SC_FAST_INT8 : SC_SLOW_INT8,
        .adds_in_place = true,
        .weights_size = weights_size,
        .workspace_size = workspace_size,
        .allocate = allocate,
        .claim = sc_host_claim,
        .map = sc_host_map,
        .write = write_tensor,
        .run = run,
        .read = sc_host_read,
        .peak_gflops = peak_gflops,
        .close = close_backend,
    };
    return &cpu->backend;
}
