// What the engine asks of a processor. It never touches a tensor's memory itself.
#pragma once

#include "kernels/ops.h"

enum { SC_ALIGNMENT = 128, SC_CPU_MAX_THREADS = 64 };

typedef struct {
    char text[512];
} sc_reason;

void sc_set_reason(sc_reason *why, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Operations that run in order. A slice, or a list of more than one, never changes, so a backend
// may compile it on the first run, which comes during start-up, and find it again by `ops`.
typedef struct {
    const sc_op *ops;
    int count;
} sc_program;

typedef struct sc_backend sc_backend;
struct sc_backend {
    const char *name;
    const char *device; // the instruction set or the GPU, for people
    int threads;
    size_t real_size;     // bytes in an SC_REAL
    size_t staging_bytes; // host memory for copies to and from a device; 0 if there is no device
    sc_reason fallback;   // why "auto" did not choose the GPU; else empty
    const char *layout;   // names its way of storing weights; NULL if they are not worth keeping
    enum { SC_NO_INT8, SC_SLOW_INT8, SC_FAST_INT8 } int8;
    bool adds_in_place; // a product's `out` may be its `other`

    size_t (*weights_size)(const sc_backend *self, sc_type type, int outputs, int inputs);
    size_t (*workspace_size)(const sc_backend *self, const sc_op *op);
    // The one allocation, zeroed and aligned; `close` frees it. NULL if there is no room.
    void *(*allocate)(sc_backend *self, size_t bytes);
    // Optional: makes unused pages of that resident, so that the process does not grow later.
    void (*claim)(void *pages, size_t bytes);
    // Optional: puts the start of a file in place of whole pages of that, for reading only.
    bool (*map)(void *pages, size_t bytes, int file);
    // Host rows are `host_stride` elements apart. Weights are written whole, and read only as
    // bytes.
    void (*write)(sc_backend *self, sc_tensor to, const void *host, size_t host_stride);
    void (*run)(sc_backend *self, sc_program program);
    // Waits for earlier work, and packs the rows tight. Returns NULL, or why any of it failed; a
    // backend that has failed does nothing more.
    const char *(*read)(sc_backend *self, void *host, sc_tensor from);
    double (*peak_gflops)(sc_backend *self); // optional: measures bare multiply-adds of floats
    void (*close)(sc_backend *self);
};

typedef struct {
    // "cuda", "cpu", "auto" (or NULL) for the first of those that works, "twin" for the plain C
    // reference, or one of the CPU's instruction sets: "vnni", "avx512", "avx2", "dotprod",
    // "neon", "generic".
    const char *name;
    int threads; // 0 for one on each core that the process may use
    bool no_cudnn, no_graphs;
} sc_backend_options;

sc_backend *sc_backend_open(const sc_backend_options *options, sc_reason *why);

// The backends that it chooses from, besides the reference. The CPU's has FP32 activations, packed
// weights and a pool of threads; with no `instruction_set`, it takes the best that there is.
sc_backend *sc_cpu_open(const char *instruction_set, int threads, sc_reason *why);
// CUDA's has FP16 activations and weights, FP32 sums, one arena and one stream. It opens the first
// GPU, once its kernels have agreed with the reference.
sc_backend *sc_cuda_open(const sc_backend_options *options, sc_reason *why);

// A `read` of nothing.
const char *sc_wait(sc_backend *backend);

static inline bool sc_is_weights(sc_type type) {
    return type == SC_WEIGHTS || type == SC_INT8_WEIGHTS;
}

sc_shape sc_slide(int width, int height, int size, int step, int padding);
size_t sc_element_size(const sc_backend *backend, sc_type type);
size_t sc_tensor_size(const sc_backend *backend, sc_type type, int rows, int cols);
