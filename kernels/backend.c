#include "kernels/backend.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "kernels/reference/reference.h"

void sc_set_reason(sc_reason *why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
}

static sc_backend *open_best(const sc_backend_options *options, sc_reason *why) {
    sc_reason fallback;
    sc_backend *backend = sc_cuda_open(options, &fallback);
    if (!backend && (backend = sc_cpu_open(NULL, options->threads, why)))
        backend->fallback = fallback;
    return backend;
}

sc_backend *sc_backend_open(const sc_backend_options *options, sc_reason *why) {
    const char *name = options->name;
    sc_set_reason(why, "there is not enough memory");
    if (!name || strcmp(name, "auto") == 0)
        return open_best(options, why);
    if (strcmp(name, "cuda") == 0)
        return sc_cuda_open(options, why);
    if (strcmp(name, "twin") == 0)
        return sc_reference_open();
    return sc_cpu_open(strcmp(name, "cpu") == 0 ? NULL : name, options->threads, why);
}

const char *sc_wait(sc_backend *backend) {
    return backend->read(backend, NULL, (sc_tensor){0});
}

sc_shape sc_slide(int width, int height, int size, int step, int padding) {
    int spare = 2 * padding - size;
    int across = (width + spare) / step + 1, down = (height + spare) / step + 1;
    return (sc_shape){width, height, across, down, size, step, padding};
}

size_t sc_element_size(const sc_backend *backend, sc_type type) {
    const size_t sizes[] = {
        [SC_REAL] = backend->real_size,     [SC_WEIGHTS] = sizeof(uint16_t),
        [SC_FLOAT] = sizeof(float),         [SC_INDEX] = sizeof(int32_t),
        [SC_BYTE] = sizeof(uint8_t),        [SC_CHOICE] = sizeof(sc_choice),
        [SC_INT8_WEIGHTS] = sizeof(int8_t), [SC_HALF] = sizeof(uint16_t),
    };
    return sizes[type];
}

size_t sc_tensor_size(const sc_backend *backend, sc_type type, int rows, int cols) {
    if (sc_is_weights(type))
        return backend->weights_size(backend, type, rows, cols);
    return sc_element_size(backend, type) * rows * cols;
}
