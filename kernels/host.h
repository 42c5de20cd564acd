// What the backends that compute in ordinary memory share.
#pragma once

#include "kernels/backend.h"

// Row `row` of an SC_REAL or SC_FLOAT tensor; NULL if the tensor is left out.
static inline float *sc_row(sc_tensor tensor, int row) {
    return tensor.rows ? (float *)tensor.data + (size_t)row * tensor.stride : NULL;
}

// Any row, which may also be SC_HALF, as floats.
void sc_get_row(float *to, sc_tensor from, int row);
void sc_put_row(sc_tensor to, int row, const float *from);

// `count` columns of an SC_REAL, SC_FLOAT or SC_HALF tensor, from this row and column on.
static inline sc_tensor sc_corner(sc_tensor of, int row, int col, int count) {
    size_t size = of.type == SC_HALF ? sizeof(uint16_t) : sizeof(float);
    of.data = (char *)of.data + ((size_t)row * of.stride + col) * size;
    of.rows -= row;
    of.cols = count;
    return of;
}

// The operation's `count`, or `all` if it has none.
static inline int sc_count(const sc_op *op, int all) {
    return op->count.rows ? *(const int32_t *)op->count.data : all;
}

// The keys that a row of either kind of attention's queries sees.
static inline sc_sight sc_sight_of(const sc_op *op, int row) {
    if (op->kind == SC_OP_ATTEND_CAUSAL)
        return ((const sc_sight *)op->count.data)[row];
    return (sc_sight){.end = sc_count(op, op->key.rows)};
}

// The same operation, on only the rows that are `needed`.
sc_op sc_needed_part(const sc_op *op);

static inline int sc_min(int a, int b) {
    return a < b ? a : b;
}

static inline int sc_max(int a, int b) {
    return a > b ? a : b;
}

// How many groups of `size` hold `total`.
static inline int sc_groups(int total, int size) {
    return (total + size - 1) / size;
}

// Keeps the `most` best of `choice` and the `offered` ones before it. It goes behind its equals.
void sc_offer_choice(sc_choice *best, int offered, int most, sc_choice choice);

double sc_clock_seconds(void); // monotonic

typedef struct {
    void *start;
    size_t size;
} sc_host_memory;

void *sc_host_allocate(sc_host_memory *memory, size_t bytes);
void sc_host_free(sc_host_memory memory);
void sc_host_claim(void *pages, size_t bytes);
bool sc_host_map(void *pages, size_t bytes, int file);
void sc_host_write(sc_backend *self, sc_tensor to, const void *host, size_t host_stride);
const char *sc_host_read(sc_backend *self, void *host, sc_tensor from);
