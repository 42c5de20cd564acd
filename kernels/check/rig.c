#include "kernels/check/rig.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/half.h"
#include "kernels/twin/twin.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

enum { FENCE = 2 * SC_ALIGNMENT, POISON = 0xff }; // all ones is NaN in any format

static const struct {
    const char *name;
    int gap, shift; // elements between rows, and before the first
} LAYOUTS[SC_LAYOUTS] = {{"dense", 0, 0}, {"padded", 8, 0}, {"ragged", 3, 1}};

typedef struct {
    sc_backend *backend;
    char *arena;
    void *result; // on the host
} side;

struct sc_rig {
    side tested, twin;
    size_t size;
    char *before, *after; // the arena, as it was on either side of a run
    // The case that is being made.
    const side *on;
    sc_layout layout;
    size_t used;
    uint32_t random;
};

static bool open_side(side *made, sc_backend *backend, size_t bytes) {
    made->backend = backend;
    return backend && (made->arena = backend->allocate(backend, bytes)) &&
           (made->result = malloc(2 * bytes)); // halves come back as floats
}

sc_rig *sc_rig_open(sc_backend *tested, size_t bytes, sc_reason *why) {
    sc_rig *rig = calloc(1, sizeof *rig);
    if (rig && open_side(&rig->tested, tested, bytes) &&
        open_side(&rig->twin, sc_twin_open(), bytes) && (rig->before = malloc(bytes)) &&
        (rig->after = malloc(bytes))) {
        rig->size = bytes;
        return rig;
    }
    const char *failure = sc_wait(tested);
    sc_set_reason(why, "%s", failure ? failure : "there is not enough memory");
    sc_rig_close(rig);
    return NULL;
}

void sc_rig_close(sc_rig *rig) {
    if (!rig)
        return;
    if (rig->twin.backend)
        rig->twin.backend->close(rig->twin.backend);
    free(rig->tested.result);
    free(rig->twin.result);
    free(rig->before);
    free(rig->after);
    free(rig);
}

static sc_tensor bytes_of(const sc_rig *rig, size_t from, size_t count) {
    return (sc_tensor){rig->on->arena + from, SC_BYTE, 1, (int)count, .stride = (int)count};
}

static sc_tensor place(sc_rig *rig, sc_type type, int rows, int cols, int gap) {
    sc_backend *backend = rig->on->backend;
    size_t size = sc_tensor_size(backend, type, rows, cols + gap) + (size_t)2 * FENCE;
    size = (size + SC_ALIGNMENT - 1) / SC_ALIGNMENT * SC_ALIGNMENT;
    assert(rig->used + size <= rig->size);
    memset(rig->before, POISON, size);
    backend->write(backend, bytes_of(rig, rig->used, size), rig->before, size);
    size_t shift = type == SC_REAL ? LAYOUTS[rig->layout].shift * backend->real_size : 0;
    char *data = rig->on->arena + rig->used + FENCE + shift;
    rig->used += size;
    return (sc_tensor){data, type, rows, cols, .stride = cols + gap};
}

static float uniform(sc_rig *rig) {
    rig->random = rig->random * 1664525 + 1013904223;
    return (float)(rig->random >> 8) * 0x1p-23f - 1;
}

// Every backend gets the same values, since FP16 holds each exactly.
static sc_tensor fill(sc_rig *rig, sc_tensor tensor, float spread) {
    void *values = rig->on->result;
    for (int i = 0; i < tensor.rows * tensor.cols; i++) {
        uint16_t half;
        if (tensor.type == SC_BYTE) {
            ((uint8_t *)values)[i] = (uint8_t)(128 + 127 * uniform(rig));
        } else {
            sc_narrow(&half, &(float){spread * uniform(rig)}, 1);
            sc_widen((float *)values + i, &half, 1);
        }
    }
    rig->on->backend->write(rig->on->backend, tensor, values, tensor.cols);
    return tensor;
}

sc_tensor sc_rig_random(sc_rig *rig, sc_type type, int rows, int cols, float spread) {
    int gap = type == SC_REAL ? LAYOUTS[rig->layout].gap : 0;
    return fill(rig, place(rig, type, rows, cols, gap), spread);
}

sc_tensor sc_rig_picture(sc_rig *rig, int pixels, int channels) {
    return fill(rig, place(rig, SC_REAL, pixels, channels, 0), 1);
}

sc_tensor sc_rig_indices(sc_rig *rig, const int32_t *values, int count) {
    sc_tensor tensor = place(rig, SC_INDEX, 1, count, 0);
    rig->on->backend->write(rig->on->backend, tensor, values, count);
    return tensor;
}

sc_tensor sc_rig_output(sc_rig *rig, sc_type type, int rows, int cols) {
    return place(rig, type, rows, cols, LAYOUTS[rig->layout].gap);
}

// Under AddressSanitizer, even a read from between the operands is then reported.
static void poison_gaps(const sc_rig *rig, const sc_op *op) {
    const sc_backend *backend = rig->on->backend;
    const sc_tensor operands[] = {op->out,    op->in,   op->other, op->key,      op->value,
                                  op->weight, op->bias, op->count, op->workspace};
    ASAN_POISON_MEMORY_REGION(rig->on->arena, rig->used);
    for (const sc_tensor *t = operands; t < operands + sizeof operands / sizeof *operands; t++) {
        size_t size = sc_element_size(backend, t->type);
        if (sc_is_weights(t->type))
            ASAN_UNPOISON_MEMORY_REGION(t->data,
                                        sc_tensor_size(backend, t->type, t->rows, t->cols));
        for (size_t row = 0; !sc_is_weights(t->type) && row < (size_t)t->rows; row++)
            ASAN_UNPOISON_MEMORY_REGION((char *)t->data + row * t->stride * size, t->cols * size);
    }
}

static void excuse(sc_rig *rig, sc_tensor written) {
    size_t size = sc_element_size(rig->on->backend, written.type);
    for (size_t row = 0; row < (size_t)written.rows; row++) {
        size_t at = (char *)written.data - rig->on->arena + row * written.stride * size;
        memcpy(rig->before + at, rig->after + at, written.cols * size);
    }
}

// Leaves the output in the side's `result`. Returns what went wrong, or NULL.
static const char *run(sc_rig *rig, const side *on, sc_tensor *out, const sc_case *trial,
                       uint32_t seed) {
    sc_backend *backend = on->backend;
    rig->on = on;
    rig->used = 0;
    rig->random = seed;
    sc_op op = trial->make(rig, trial->p);
    op.workspace = place(rig, SC_BYTE, 1, (int)backend->workspace_size(backend, &op), 0);
    backend->read(backend, rig->before, bytes_of(rig, 0, rig->used));
    poison_gaps(rig, &op);
    backend->run(backend, (sc_program){&op, 1});
    sc_wait(backend);
    ASAN_UNPOISON_MEMORY_REGION(on->arena, rig->used);
    backend->read(backend, rig->after, bytes_of(rig, 0, rig->used));
    const char *failure = backend->read(backend, on->result, *out = op.out);
    if (failure)
        return failure;
    excuse(rig, op.out);
    excuse(rig, op.workspace);
    return memcmp(rig->before, rig->after, rig->used) != 0 ? "it wrote outside its output" : NULL;
}

static sc_choice result_at(const side *of, sc_type type, int i) {
    return type == SC_CHOICE ? ((sc_choice *)of->result)[i]
                             : (sc_choice){((float *)of->result)[i], 0};
}

static const char *compare(const sc_rig *rig, sc_tensor out, sc_reason *difference) {
    bool halved = out.type == SC_REAL && rig->tested.backend->real_size < sizeof(float);
    float tolerance = halved ? 3e-3f : 1e-4f; // FP16 rounds by up to 5e-4, a few times over
    for (int i = 0; i < out.rows * out.cols; i++) {
        sc_choice got = result_at(&rig->tested, out.type, i);
        sc_choice wanted = result_at(&rig->twin, out.type, i);
        if (got.word == wanted.word &&
            fabsf(got.score - wanted.score) <= tolerance * (1 + fabsf(wanted.score)))
            continue;
        sc_set_reason(difference, "[%d, %d] is %g (%d) instead of %g (%d)", i / out.cols,
                      i % out.cols, got.score, got.word, wanted.score, wanted.word);
        return difference->text;
    }
    return NULL;
}

bool sc_rig_passes(sc_rig *rig, const sc_case *trial, sc_layout layout, uint32_t seed,
                   sc_reason *why) {
    sc_tensor out;
    sc_reason difference;
    const char *fault;
    rig->layout = layout;
    if (!(fault = run(rig, &rig->tested, &out, trial, seed)) &&
        !(fault = run(rig, &rig->twin, &out, trial, seed)) &&
        !(fault = compare(rig, out, &difference)))
        return true;
    char numbers[SC_CASE_NUMBERS * sizeof " -2147483648"];
    for (int i = 0, used = 0; i < SC_CASE_NUMBERS; i++)
        used += snprintf(numbers + used, sizeof numbers - used, " %d", trial->p[i]);
    sc_set_reason(why, "%s%s, %s: %s", trial->name, numbers, LAYOUTS[layout].name, fault);
    return false;
}
