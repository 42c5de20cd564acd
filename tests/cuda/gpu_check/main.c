// Checks and times the CUDA backend on this machine's GPU, with seeded weights of the real shapes.
//   gpu-check [--small]      small networks, and hardly any timing: for the emulator
#include <string.h>
#include <sys/utsname.h>

#include "kernels/cuda/gpu.h"
#include "tests/c/table.h"
#include "tests/cuda/gpu_check/board.h"
#include "tests/cuda/gpu_check/parity.h"
#include "tests/cuda/gpu_check/slices.h"
#include "tests/cuda/gpu_check/timing.h"

enum { DEFAULT, NO_CUDNN, NO_GRAPHS, SET_UPS };

static const struct {
    const char *name;
    sc_backend_options options;
} SET_UP[SET_UPS] = {
    {"default", {.name = "cuda"}},
    {"--no-cudnn", {"cuda", .no_cudnn = true}},
    {"--no-graphs", {"cuda", .no_graphs = true}},
};

static void print_machine(void) {
    struct utsname system;
    int driver = 0;
    uname(&system);
    cudaDriverGetVersion(&driver);
    printf("scenecap %s, built with CUDA %d.%d and GCC %s\n", SC_VERSION, CUDART_VERSION / 1000,
           CUDART_VERSION % 1000 / 10, __VERSION__);
    printf("%s %s on %s, with a driver for CUDA %d.%d\n", system.sysname, system.release,
           system.machine, driver / 1000, driver % 1000 / 10);
    print_board();
}

static void time_opening(const sc_backend_options *options) {
    double start = seconds_now();
    sc_backend *backend = open_backend(options);
    printf("  %s: %.3f s\n", backend->device, seconds_now() - start);
    backend->close(backend);
}

static bool check_table(const sc_backend_options *options) {
    sc_backend *backend = open_backend(options);
    bool passed = table_passes(backend, NULL, 1);
    backend->close(backend);
    return passed;
}

static void print_set_ups(void) {
    printf("\n%-26s", "");
    for (int i = 0; i < SET_UPS; i++)
        printf("%12s", SET_UP[i].name);
    putchar('\n');
}

static int count_convolutions(sc_program program) {
    int count = 0;
    for (int i = 0; i < program.count; i++)
        count += program.ops[i].kind == SC_OP_CONVOLVE;
    return count;
}

static bool are_graphs(const networks *nets, const sc_program *programs, int count) {
    int graphs = 0;
    for (int i = 0; i < count; i++)
        graphs += sc_gpu_has_graph((sc_gpu *)nets->backend, programs[i]);
    printf("\nBy default, %d of %d programs are graphs", graphs, count);
    return graphs == count;
}

// The product works around a failed capture, and a cuDNN that is wrong or takes nothing. But then
// this check has not seen what it is for.
static bool takes_default_paths(const networks *nets) {
    sc_gpu *gpu = (sc_gpu *)nets->backend;
    const sc_program programs[] = {nets->siglip.program, nets->motion.compare, nets->detr.program,
                                   nets->head.encode, nets->head.step};
    bool captured = are_graphs(nets, programs, sizeof programs / sizeof *programs);
    gpu->cudnn_calls = 0;
    sc_gpu_launch(gpu, nets->detr.program);
    finish_work(nets->backend);
    printf(", cuDNN runs %ld of DETR's %d convolutions,\n"
           "and the arena has %.1f MB.\n",
           gpu->cudnn_calls, count_convolutions(nets->detr.program),
           (double)nets->plan.device_bytes / 1e6);
    bool taken = captured && (!gpu->cudnn || gpu->cudnn_calls > 0);
    printf("%s%s\n", nets->backend->device, taken ? "" : "  FAILED");
    return taken;
}

// What sums up a run.
typedef struct {
    stage_times glance, look;
    int token_kernels;
    double token_bytes; // of weights
} summary;

static double weight_bytes(const sc_backend *backend, sc_program program) {
    size_t bytes = 0;
    for (const sc_op *op = program.ops; op < program.ops + program.count; op++)
        if (op->kind == SC_OP_LINEAR)
            bytes += sc_tensor_size(backend, SC_WEIGHTS, op->weight.rows, op->weight.cols);
    return (double)bytes;
}

static void print_summary(const summary *found) {
    enum { FURTHER = 20 }; // tokens, as in `make bench`
    const double *glance = found->glance.ms, *look = found->look.ms;
    putchar('\n');
    print_board();
    printf("A glance, which is a keyframe and a caption: %.1f ms. A detection adds %.1f ms\n",
           glance[KEYFRAME] + glance[CAPTION], glance[DETECTION]);
    printf("A look, which is one picture, 80 tokens and %d more: %.1f ms\n", FURTHER,
           look[PICTURE] + look[PROMPT] + FURTHER * look[NEXT_TOKEN]);
    printf("A token takes %.2f ms and %d kernels, and reads %.0f MB of weights at %.1f GB/s\n",
           look[NEXT_TOKEN], found->token_kernels, found->token_bytes / 1e6,
           found->token_bytes / look[NEXT_TOKEN] / 1e6);
}

static bool check_look(summary *found, const network_sizes *sizes, effort how) {
    networks look = look_open(&SET_UP[DEFAULT].options, sizes);
    printf("\nThe look, whose arena has %.1f MB\n", (double)look.plan.device_bytes / 1e6);
    bool passed = networks_agree(&look, 1, sizes);
    found->look = print_stage_times(&look, 1, how);
    sc_program step = look.look.text.step, choose = look.look.text.choose;
    found->token_kernels = count_kernels(step);
    found->token_bytes = weight_bytes(look.backend, step);
    const sc_program programs[] = {look.look.see, look.look.text.batch, step, choose};
    passed &= are_graphs(&look, programs, sizeof programs / sizeof *programs);
    puts("\n");
    passed &= print_kernel_times(&look, how);
    networks_close(&look);
    return passed;
}

int main(int argc, char **argv) {
    bool small = argc == 2 && strcmp(argv[1], "--small") == 0;
    if (argc > 1 && !small) {
        fputs("usage: gpu-check [--small]\n", stderr);
        return 2;
    }
    const network_sizes *sizes = small ? &SMALL_SIZES : &REAL_SIZES;
    effort how = small ? (effort){1, 2} : (effort){15, 20};
    setvbuf(stdout, NULL, _IOLBF, 0);
    print_machine();
    puts("\nOpening the backend, with its self-check: first of all, again, and with cuDNN");
    time_opening(&SET_UP[NO_CUDNN].options);
    time_opening(&SET_UP[NO_CUDNN].options);
    time_opening(&SET_UP[DEFAULT].options);
    puts("\nEvery operation");
    bool passed = check_table(&SET_UP[DEFAULT].options);

    networks gpus[SET_UPS];
    for (int i = 0; i < SET_UPS; i++)
        gpus[i] = networks_open(&SET_UP[i].options, sizes, 0);
    print_set_ups();
    passed &= networks_agree(gpus, SET_UPS, sizes);
    summary found = {.glance = print_stage_times(gpus, SET_UPS, how)};
    passed &= takes_default_paths(gpus);
    putchar('\n');
    passed &= print_kernel_times(gpus, how);
    for (int i = 0; i < SET_UPS; i++)
        networks_close(&gpus[i]);
    putchar('\n');
    passed &= slices_agree(&SET_UP[DEFAULT].options);
    passed &= check_look(&found, sizes, how);
    print_summary(&found);
    puts(passed ? "\nPASSED" : "\nFAILED");
    return !passed;
}
