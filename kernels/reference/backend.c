#include <stdlib.h>

#include "kernels/half.h"
#include "kernels/host.h"
#include "kernels/reference/reference.h"

typedef struct {
    sc_backend backend;
    sc_host_memory arena;
} reference_backend;

static size_t weights_size(const sc_backend *self, sc_type type, int outputs, int inputs) {
    (void)type;
    return self->real_size * outputs * inputs;
}

static size_t workspace_size(const sc_backend *self, const sc_op *op) {
    if (op->weight.type == SC_INT8_WEIGHTS)
        return self->real_size * op->in.rows * op->in.cols;
    if (op->kind == SC_OP_ATTEND_CAUSAL) // a key and a value
        return self->real_size * 2 * op->in.cols;
    return op->kind == SC_OP_LSTM ? self->real_size * 6 * op->out.cols : 0; // gates and state
}

static void *allocate(sc_backend *self, size_t bytes) {
    return sc_host_allocate(&((reference_backend *)self)->arena, bytes);
}

static void write_tensor(sc_backend *self, sc_tensor to, const void *host, size_t host_stride) {
    if (to.type == SC_INT8_WEIGHTS)
        sc_reference_round_weights(to, host, host_stride);
    else if (to.type != SC_WEIGHTS)
        sc_host_write(self, to, host, host_stride);
    else
        for (int row = 0; row < to.rows; row++)
            for (int col = 0; col < to.cols; col++)
                sc_row(to, row)[col] =
                    sc_round_to_half(((const float *)host)[row * host_stride + col]);
}

static void run(sc_backend *self, sc_program program) {
    (void)self;
    for (int i = 0; i < program.count; i++) {
        sc_op op = sc_needed_part(&program.ops[i]);
        if (op.weight.type == SC_INT8_WEIGHTS)
            op.in = sc_reference_round_inputs(&op);
        sc_reference_run(&op);
    }
}

static void close_backend(sc_backend *self) {
    sc_host_free(((reference_backend *)self)->arena);
    free(self);
}

sc_backend *sc_reference_open(void) {
    reference_backend *reference = calloc(1, sizeof *reference);
    if (!reference)
        return NULL;
    reference->backend = (sc_backend){
        .name = "twin",
        .device = "plain C",
        .threads = 1,
        .real_size = sizeof(float),
        .int8 = SC_SLOW_INT8,
        .adds_in_place = true,
        .weights_size = weights_size,
        .workspace_size = workspace_size,
        .allocate = allocate,
        .write = write_tensor,
        .run = run,
        .read = sc_host_read,
        .close = close_backend,
    };
    return &reference->backend;
}
