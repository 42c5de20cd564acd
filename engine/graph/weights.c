#include "engine/graph/weights.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/half.h"
#include "kernels/int8.h"

enum { MAX_SIDE = 1 << 18, MAX_PATCH = 64 };

typedef struct {
    char text[SC_MAX_NAME];
} short_text;

__attribute__((format(printf, 1, 2))) static short_text formatted(const char *format, ...) {
    short_text made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

sc_scope sc_within(sc_scope scope, const char *format, ...) {
    short_text module;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(module.text, sizeof module.text, format, arguments);
    va_end(arguments);
    memcpy(scope.prefix, formatted("%s%s.", scope.prefix, module.text).text, sizeof scope.prefix);
    return scope;
}

sc_scope sc_in_floats(sc_scope scope) {
    scope.int8 = false;
    return scope;
}

sc_type sc_weights_type(sc_scope scope, int channels, int taps) {
    return scope.int8 && sc_suits_int8(channels, taps) ? SC_INT8_WEIGHTS : SC_WEIGHTS;
}

bool sc_is_stirred(sc_scope scope, sc_tensor weight) {
    return scope.stirred && weight.type == SC_INT8_WEIGHTS && sc_suits_stirring(weight.cols);
}

void sc_reject(sc_scope scope, const char *format, ...) {
    sc_error cause, error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    sc_set_error(&error, "%s: %s", scope.file->path, cause.message);
    sc_graph_fail(scope.graph, &error);
}

static sc_entry *find(sc_scope scope, const char *name) {
    return sc_safetensors_find(scope.file, formatted("%s%s", scope.prefix, name).text);
}

static sc_entry *require(sc_scope scope, const char *name) {
    sc_entry *entry = find(scope, name);
    if (entry)
        entry->used = true;
    else
        sc_reject(scope, "tensor %s%s is missing", scope.prefix, name);
    return entry;
}

bool sc_has(sc_scope scope, const char *name) {
    return find(scope, name);
}

int sc_side(sc_scope scope, const char *name, int axis) {
    const sc_entry *entry = require(scope, name);
    int side = entry && axis < entry->rank ? entry->shape[axis] : 0;
    if (side >= 1 && side <= (axis < 2 ? MAX_SIDE : MAX_PATCH))
        return side;
    sc_reject(scope, "tensor %s%s has a dimension that is missing, empty or beyond the limit of %d",
              scope.prefix, name, axis < 2 ? MAX_SIDE : MAX_PATCH);
    return 1;
}

int sc_count_modules(sc_scope scope, const char *probe) {
    int count = 0;
    while (sc_has(scope, formatted("%d.%s", count, probe).text))
        count++;
    return count;
}

void sc_ignore(sc_scope scope, const char *name) {
    if (sc_has(scope, name))
        require(scope, name);
}

void sc_reject_leftovers(sc_scope scope) {
    for (const sc_safetensors *shard = scope.file; shard; shard = shard->next)
        for (const sc_entry *entry = shard->entries; entry < shard->entries + shard->count; entry++)
            if (!entry->used)
                sc_reject(scope, "tensor %.200s is no part of this network", entry->name);
}

// Leading dimensions of 1 are left out, so that equal text means an equal layout.
static short_text format_shape(const int *shape, int rank) {
    for (; rank > 1 && *shape == 1; rank--)
        shape++;
    short_text sides = formatted("%d", rank ? *shape : 1);
    for (int axis = 1; axis < rank; axis++)
        sides = formatted("%s, %d", sides.text, shape[axis]);
    return sides;
}

static const sc_entry *expect(sc_scope scope, const char *name, const int *shape, int rank) {
    const sc_entry *entry = require(scope, name);
    if (!entry)
        return NULL;
    short_text found = format_shape(entry->shape, entry->rank), wanted = format_shape(shape, rank);
    if (strcmp(found.text, wanted.text) != 0)
        sc_reject(scope, "tensor %s has the shape [%s] instead of [%s]", entry->name, found.text,
                  wanted.text);
    return entry;
}

static bool read_values(sc_scope scope, const sc_entry *entry, float *to, size_t first,
                        size_t count) {
    sc_error error;
    if (to && sc_graph_loading(scope.graph) &&
        !sc_safetensors_read(scope.file, entry, to, first, count, &error))
        sc_graph_fail(scope.graph, &error);
    return to && sc_graph_loading(scope.graph);
}

// The descriptor tells apart two files that use the same name.
static sc_tensor constant(sc_scope scope, const char *name, int part, sc_type type, int rows,
                          int cols, float **values) {
    short_text key = formatted("%d %d %s%s", scope.file->file, part, scope.prefix, name);
    return sc_constant(scope.graph, key.text, type, rows, cols, values);
}

static void store(sc_scope scope, const char *name, sc_tensor tensor, float *values) {
    if (values && !sc_all_within(values, (size_t)tensor.rows * tensor.cols, SC_HALF_MAX))
        sc_reject(scope, "tensor %s%s has values that FP16 cannot hold", scope.prefix, name);
    if (values && sc_is_stirred(scope, tensor))
        sc_stir_weights(values, (size_t)tensor.rows * tensor.cols);
    sc_store(scope.graph, tensor, values);
}

sc_tensor sc_parameter(sc_scope scope, const char *name, sc_type type, int rows, int cols) {
    const sc_entry *entry = expect(scope, name, (int[]){rows, cols}, 2);
    float *values;
    sc_tensor tensor = constant(scope, name, 0, type, rows, cols, &values);
    read_values(scope, entry, values, 0, (size_t)rows * cols);
    store(scope, name, tensor, values);
    return tensor;
}

static short_text parameter_name(const char *layer, const char *word) {
    const char *star = strchr(layer, '*');
    return star ? formatted("%.*s%s%s", (int)(star - layer), layer, word, star + 1)
                : formatted("%s.%s", layer, word);
}

// Files order a filter by (channel, y, x); kernels by (y, x, channel), with `channels` of them.
static void read_filters(sc_scope scope, const sc_entry *entry, float *to, sc_tensor weight,
                         int channels) {
    size_t taps = weight.cols / channels, stored = entry->count / weight.rows;
    float *filter = calloc(stored, sizeof *filter);
    if (!filter)
        sc_reject(scope, "there is not enough memory to load it");
    for (size_t row = 0; row < (size_t)weight.rows; row++, to += weight.cols) {
        if (!read_values(scope, entry, filter, row * stored, stored))
            break;
        for (size_t channel = 0; channel < stored / taps; channel++)
            for (size_t tap = 0; tap < taps; tap++)
                to[tap * channels + channel] = filter[channel * taps + tap];
    }
    free(filter);
}

static void fold_batch_norm(sc_scope norm, sc_tensor shape, float *weight, float *bias) {
    enum { GAIN, SHIFT, MEAN, VARIANCE, NAMES };
    static const char *const names[NAMES] = {"weight", "bias", "running_mean", "running_var"};
    const float epsilon = 1e-5f;
    size_t rows = shape.rows;
    float *values = weight && bias ? calloc(NAMES * rows, sizeof *values) : NULL;
    if (weight && bias && !values)
        sc_reject(norm, "there is not enough memory to load it");
    for (size_t i = 0; i < NAMES; i++)
        read_values(norm, expect(norm, names[i], &shape.rows, 1), values ? values + i * rows : NULL,
                    0, rows);
    sc_ignore(norm, "num_batches_tracked");
    for (size_t row = 0; values && row < rows; row++) {
        float scale = values[GAIN * rows + row] / sqrtf(values[VARIANCE * rows + row] + epsilon);
        bias[row] = (bias[row] - values[MEAN * rows + row]) * scale + values[SHIFT * rows + row];
        for (size_t col = 0; col < (size_t)shape.cols; col++)
            weight[row * shape.cols + col] *= scale;
    }
    free(values);
}

// Rounds filters to FP16, passing each weight's error on to the next tap. Neighbouring pixels are
// alike, so the errors cancel. Plain rounding of DETR's first layer moves scores by up to 0.08.
static void round_with_error_diffusion(float *weight, sc_tensor shape, int channels) {
    for (int row = 0; row < shape.rows; row++, weight += shape.cols)
        for (int channel = 0; channel < channels; channel++) {
            float error = 0;
            for (int i = channel; i < shape.cols; i += channels) {
                float wanted = weight[i] + error;
                weight[i] = sc_round_to_half(wanted);
                error = wanted - weight[i];
            }
        }
}

sc_weights sc_load_layer(sc_scope scope, const char *name, int inputs, int patch, sc_layer source) {
    short_text weight_name = parameter_name(name, "weight");
    short_text bias_name = parameter_name(name, "bias");
    int parts = source.parts ? source.parts : 1;
    int width = source.width       ? source.width
                : source.into.rows ? source.into.cols
                                   : source.residual.cols;
    int rows = width ? width : sc_side(scope, weight_name.text, 0);
    int taps = patch ? patch * patch : 1, cols = inputs * taps;
    int shape[] = {rows * parts, inputs, patch, patch};
    bool sees_picture = patch && inputs == SC_CHANNELS && sc_side(scope, weight_name.text, 1) == 3;
    if (sees_picture)
        shape[1] = 3; // the fourth channel is padding
    const sc_entry *entry = expect(scope, weight_name.text, shape, patch ? 4 : 2);

    sc_weights layer = {0};
    float *weight, *bias = NULL;
    layer.weight = constant(scope, weight_name.text, source.part,
                            sc_weights_type(scope, inputs, taps), rows, cols, &weight);
    if (weight && entry && patch)
        read_filters(scope, entry, weight, layer.weight, inputs);
    else
        read_values(scope, entry, weight, (size_t)source.part * rows * cols, (size_t)rows * cols);
    if (!source.no_bias || source.batch_norm)
        layer.bias = constant(scope, bias_name.text, source.part, SC_FLOAT, 1, rows, &bias);
    if (!source.no_bias)
        read_values(scope, expect(scope, bias_name.text, shape, 1), bias,
                    (size_t)source.part * rows, rows);
    if (source.batch_norm)
        fold_batch_norm(sc_within(scope, "%s", source.batch_norm), layer.weight, weight, bias);
    if (weight && sees_picture)
        round_with_error_diffusion(weight, layer.weight, inputs);
    store(scope, weight_name.text, layer.weight, weight);
    store(scope, bias_name.text, layer.bias, bias);
    return layer;
}

sc_weights sc_load_stacked(sc_scope scope, const sc_stacked *layers, int inputs, bool has_biases) {
    int rows = 0;
    for (const sc_stacked *layer = layers; layer->name; layer++)
        rows += layer->width;
    sc_type type = sc_weights_type(scope, inputs, 1);
    float *weight, *bias = NULL;
    sc_weights all = {.weight = constant(scope, layers->name, 0, type, rows, inputs, &weight)};
    if (has_biases)
        all.bias = constant(scope, layers->name, 1, SC_FLOAT, 1, rows, &bias);
    size_t row = 0;
    for (const sc_stacked *layer = layers; layer->name; row += layer++->width) {
        const int shape[] = {layer->width, inputs};
        read_values(scope, expect(scope, parameter_name(layer->name, "weight").text, shape, 2),
                    weight ? weight + row * inputs : NULL, 0, (size_t)layer->width * inputs);
        if (has_biases)
            read_values(scope, expect(scope, parameter_name(layer->name, "bias").text, shape, 1),
                        bias ? bias + row : NULL, 0, layer->width);
    }
    store(scope, layers->name, all.weight, weight);
    store(scope, layers->name, all.bias, bias);
    return all;
}
