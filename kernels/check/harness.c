#include "kernels/check/harness.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/half.h"
#include "kernels/reference/reference.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

enum { MOST_KEPT = 1024 };                        // operations, of all the cases that have several
enum { GUARD = 2 * SC_ALIGNMENT, POISON = 0xff }; // all ones is NaN in any format

static const struct {
    const char *name;
    int gap, shift; // elements between rows, and before the first
} LAYOUTS[SC_LAYOUTS] = {{"dense", 0, 0}, {"padded", 8, 0}, {"ragged", 3, 1}};

typedef struct {
    sc_backend *backend;
    char *arena;
    void *result;       // on the host
    sc_program program; // of the last case
} side;

struct sc_harness {
    side tested, reference;
    size_t size;
    char *before, *after; // the arena, as it was on either side of a run
    // The case that is being made.
    side *on;
    sc_layout layout;
    size_t used;
    uint32_t random;
    // A backend may know a list of several by its address, so no later case takes its place.
    int op_count;
    sc_op ops[MOST_KEPT];
};

static bool open_side(side *made, sc_backend *backend, size_t bytes) {
    made->backend = backend;
    return backend && (made->arena = backend->allocate(backend, bytes)) &&
           (made->result = malloc(2 * bytes)); // halves come back as floats
}

sc_harness *sc_harness_open(sc_backend *tested, size_t bytes, sc_reason *why) {
    sc_harness *self = calloc(1, sizeof *self);
    if (self && open_side(&self->tested, tested, bytes) &&
        open_side(&self->reference, sc_reference_open(), bytes) && (self->before = malloc(bytes)) &&
        (self->after = malloc(bytes))) {
        self->size = bytes;
        return self;
    }
    const char *failure = sc_wait(tested);
    sc_set_reason(why, "%s", failure ? failure : "there is not enough memory");
    sc_harness_close(self);
    return NULL;
}

void sc_harness_close(sc_harness *self) {
    if (!self)
        return;
    if (self->reference.backend)
        self->reference.backend->close(self->reference.backend);
    free(self->tested.result);
    free(self->reference.result);
    free(self->before);
    free(self->after);
    free(self);
}

static sc_tensor bytes_of(const sc_harness *self, size_t from, size_t count) {
    return (sc_tensor){self->on->arena + from, SC_BYTE, 1, (int)count, .stride = (int)count};
}

static bool has_layout(sc_type type) {
    return type == SC_REAL || type == SC_HALF;
}

static sc_tensor place(sc_harness *self, sc_type type, int rows, int cols, int gap) {
    sc_backend *backend = self->on->backend;
    size_t size = sc_tensor_size(backend, type, rows, cols + gap) + (size_t)2 * GUARD;
    size = (size + SC_ALIGNMENT - 1) / SC_ALIGNMENT * SC_ALIGNMENT;
    assert(self->used + size <= self->size);
    memset(self->before, POISON, size);
    backend->write(backend, bytes_of(self, self->used, size), self->before, size);
    size_t shift =
        has_layout(type) ? LAYOUTS[self->layout].shift * sc_element_size(backend, type) : 0;
    char *data = self->on->arena + self->used + GUARD + shift;
    self->used += size;
    return (sc_tensor){data, type, rows, cols, .stride = cols + gap};
}

static float uniform(sc_harness *self) {
    self->random = self->random * 1664525 + 1013904223;
    return (float)(self->random >> 8) * 0x1p-23f - 1;
}

int sc_random_below(sc_harness *self, int limit) {
    return (int)((uniform(self) + 1.0) / 2 * limit);
}

// Every backend gets the same values, since FP16 holds each exactly.
static sc_tensor fill(sc_harness *self, sc_tensor tensor, float spread) {
    void *values = self->on->result;
    for (int i = 0; i < tensor.rows * tensor.cols; i++)
        if (tensor.type == SC_BYTE)
            ((uint8_t *)values)[i] = (uint8_t)(128 + 127 * uniform(self));
        else
            ((float *)values)[i] = sc_round_to_half(spread * uniform(self));
    self->on->backend->write(self->on->backend, tensor, values, tensor.cols);
    return tensor;
}

sc_tensor sc_add_random(sc_harness *self, sc_type type, int rows, int cols, float spread) {
    int gap = has_layout(type) ? LAYOUTS[self->layout].gap : 0;
    return fill(self, place(self, type, rows, cols, gap), spread);
}

sc_tensor sc_add_picture(sc_harness *self, int pixels, int channels) {
    return fill(self, place(self, SC_REAL, pixels, channels, 0), 1);
}

sc_tensor sc_add_indices(sc_harness *self, const int32_t *values, int count) {
    sc_tensor tensor = place(self, SC_INDEX, 1, count, 0);
    self->on->backend->write(self->on->backend, tensor, values, count);
    return tensor;
}

sc_tensor sc_add_output(sc_harness *self, sc_type type, int rows, int cols) {
    return place(self, type, rows, cols, LAYOUTS[self->layout].gap);
}

sc_tensor sc_columns_of(const sc_harness *self, sc_tensor whole, int first, int count) {
    whole.data = (char *)whole.data + first * sc_element_size(self->on->backend, whole.type);
    whole.cols = count;
    return whole;
}

sc_tensor sc_add_operation(sc_harness *self, sc_op op) {
    sc_backend *backend = self->on->backend;
    op.workspace = place(self, SC_BYTE, 1, (int)backend->workspace_size(backend, &op), 0);
    assert(self->op_count < MOST_KEPT);
    self->ops[self->op_count++] = op;
    return op.out;
}

// Under AddressSanitizer, even a read from between the operands is reported.
static void unpoison_operands(const sc_harness *self, const sc_op *op) {
    const sc_backend *backend = self->on->backend;
    const sc_tensor operands[] = {op->out,    op->in,   op->other, op->key,    op->value,
                                  op->weight, op->bias, op->count, op->needed, op->workspace};
    for (const sc_tensor *t = operands; t < operands + sizeof operands / sizeof *operands; t++) {
        size_t size = sc_element_size(backend, t->type);
        if (sc_is_weights(t->type))
            ASAN_UNPOISON_MEMORY_REGION(t->data,
                                        sc_tensor_size(backend, t->type, t->rows, t->cols));
        for (size_t row = 0; !sc_is_weights(t->type) && row < (size_t)t->rows; row++)
            ASAN_UNPOISON_MEMORY_REGION((char *)t->data + row * t->stride * size, t->cols * size);
    }
}

static void allow_writes(sc_harness *self, sc_tensor written) {
    size_t size = sc_element_size(self->on->backend, written.type);
    for (size_t row = 0; row < (size_t)written.rows; row++) {
        size_t at = (char *)written.data - self->on->arena + row * written.stride * size;
        memcpy(self->before + at, self->after + at, written.cols * size);
    }
}

// Rows that are not needed hold whatever was there before, which must not reach the others.
static void limit_rows(sc_harness *self, sc_op *op, int needed) {
    op->needed = sc_add_indices(self, &needed, 1);
    for (sc_op *later = op + 1; later < self->ops + self->op_count; later++)
        later->needed = op->needed;
    if (op->kind == SC_OP_GATHER) // it may take any row
        return;
    sc_tensor rest = op->in;
    rest.data = (char *)rest.data + self->on->backend->real_size * needed * rest.stride;
    rest.rows -= needed;
    memset(self->on->result, POISON, sizeof(float) * rest.cols);
    self->on->backend->write(self->on->backend, rest, self->on->result, 0);
}

static sc_program build(sc_harness *self, const sc_case *trial, uint32_t seed) {
    int first = self->op_count;
    self->used = 0;
    self->random = seed;
    sc_add_operation(self, trial->make(self, trial->p));
    if (trial->needed)
        limit_rows(self, self->ops + first, trial->needed);
    return (sc_program){self->ops + first, self->op_count - first};
}

// Returns what went wrong, or NULL.
static const char *run(sc_harness *self, side *on, const sc_case *trial, uint32_t seed) {
    sc_backend *backend = on->backend;
    self->on = on;
    on->program = build(self, trial, seed);
    const sc_op *first = on->program.ops, *end = first + on->program.count;
    backend->read(backend, self->before, bytes_of(self, 0, self->used));
    ASAN_POISON_MEMORY_REGION(on->arena, self->used);
    for (const sc_op *op = first; op < end; op++)
        unpoison_operands(self, op);
    backend->run(backend, on->program);
    sc_wait(backend);
    ASAN_UNPOISON_MEMORY_REGION(on->arena, self->used);
    const char *failure = backend->read(backend, self->after, bytes_of(self, 0, self->used));
    if (failure)
        return failure;
    for (const sc_op *op = first; op < end; op++) {
        allow_writes(self, op->out);
        allow_writes(self, op->workspace);
    }
    return memcmp(self->before, self->after, self->used) != 0 ? "it wrote outside its output"
                                                              : NULL;
}

// Leaves the rows that matter in the side's `result`, and returns their shape.
static sc_tensor fetch_output(const side *of, int index, int needed) {
    const sc_op *op = &of->program.ops[index];
    sc_tensor out = op->out;
    if (needed && op->kind != SC_OP_SCATTER)
        out.rows = needed;
    of->backend->read(of->backend, of->result, out);
    return out;
}

static sc_choice result_at(const side *of, sc_type type, int i) {
    return type == SC_CHOICE ? ((sc_choice *)of->result)[i]
                             : (sc_choice){((float *)of->result)[i], 0};
}

static const char *compare(const sc_harness *self, int index, int needed, sc_reason *difference) {
    const sc_op *op = &self->tested.program.ops[index];
    if (op->transient)
        return NULL;
    fetch_output(&self->reference, index, needed);
    sc_tensor out = fetch_output(&self->tested, index, needed);
    const char *failure = sc_wait(self->tested.backend);
    if (failure)
        return failure;
    bool halved = sc_element_size(self->tested.backend, out.type) == sizeof(uint16_t);
    float tolerance =
        halved || op->coarse ? 3e-3f : 1e-4f; // FP16 rounds by up to 5e-4, a few times over
    for (int i = 0; i < out.rows * out.cols; i++) {
        sc_choice got = result_at(&self->tested, out.type, i);
        sc_choice wanted = result_at(&self->reference, out.type, i);
        if (got.word == wanted.word &&
            fabsf(got.score - wanted.score) <= tolerance * (1 + fabsf(wanted.score)))
            continue;
        sc_set_reason(difference, "[%d, %d] is %g (%d) instead of %g (%d)", i / out.cols,
                      i % out.cols, got.score, got.word, wanted.score, wanted.word);
        return difference->text;
    }
    return NULL;
}

bool sc_harness_passes(sc_harness *self, const sc_case *trial, sc_layout layout, uint32_t seed,
                       sc_reason *why) {
    sc_reason difference;
    int kept = self->op_count;
    self->layout = layout;
    const char *fault = run(self, &self->tested, trial, seed);
    if (!fault)
        fault = run(self, &self->reference, trial, seed);
    for (int i = 0; !fault && i < self->tested.program.count; i++)
        fault = compare(self, i, trial->needed, &difference);
    if (self->tested.program.count == 1)
        self->op_count = kept;
    if (!fault)
        return true;
    char numbers[SC_CASE_NUMBERS * sizeof " -2147483648"];
    for (int i = 0, used = 0; i < SC_CASE_NUMBERS; i++)
        used += snprintf(numbers + used, sizeof numbers - used, " %d", trial->p[i]);
    sc_set_reason(why, "%s%s, %s%s: %s", trial->name, numbers, LAYOUTS[layout].name,
                  trial->needed ? ", some rows needed" : "", fault);
    return false;
}
