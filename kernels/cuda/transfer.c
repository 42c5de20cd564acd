// Copies between the host and the GPU. All pass through the pinned staging buffer, which is also
// where floats become halves, and halves floats.
#include <string.h>

#include "kernels/cuda/gpu.h"
#include "kernels/cuda/launch.h"
#include "kernels/half.h"
#include "kernels/host.h"

static bool is_halved(sc_type type) {
    return type == SC_REAL || type == SC_WEIGHTS || type == SC_HALF;
}

static size_t host_size(const sc_gpu *gpu, sc_type type) {
    return is_halved(type) ? sizeof(float) : sc_element_size(&gpu->backend, type);
}

static size_t padded(int inputs) {
    return (size_t)sc_groups(inputs, SC_OCTET) * SC_OCTET;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

size_t sc_gpu_weights_size(const sc_backend *self, sc_type type, int outputs, int inputs) {
    (void)type;
    return self->real_size * outputs * padded(inputs);
}

// Staged bytes that are bound for one range of the GPU's memory, and so can go in one copy.
typedef struct {
    sc_gpu *gpu;
    sc_type type;
    char *to;
    size_t bytes;
} batch;

static void send(batch *pending) {
    sc_gpu *gpu = pending->gpu;
    if (pending->bytes && !gpu->failed)
        sc_gpu_check(gpu,
                     cudaMemcpyAsync(pending->to, gpu->staging + gpu->staged, pending->bytes,
                                     cudaMemcpyHostToDevice, gpu->stream),
                     "copying to the GPU");
    gpu->staged += (size_t)sc_groups((int)pending->bytes, SC_ALIGNMENT) * SC_ALIGNMENT;
    pending->to += pending->bytes;
    pending->bytes = 0;
}

static void append(batch *pending, const char *host, size_t count) {
    sc_gpu *gpu = pending->gpu;
    size_t size = sc_element_size(&gpu->backend, pending->type);
    while (count > 0) {
        if (gpu->staged + pending->bytes == SC_STAGING_BYTES) {
            send(pending);
            sc_gpu_wait(gpu);
        }
        size_t used = gpu->staged + pending->bytes;
        size_t taken = least(count, (SC_STAGING_BYTES - used) / size);
        if (is_halved(pending->type))
            sc_narrow((uint16_t *)(gpu->staging + used), (const float *)host, taken);
        else
            memcpy(gpu->staging + used, host, taken * size);
        pending->bytes += taken * size;
        host += taken * host_size(gpu, pending->type);
        count -= taken;
    }
}

void sc_gpu_write(sc_backend *self, sc_tensor to, const void *host, size_t host_stride) {
    static const float zeros[SC_OCTET];
    sc_gpu *gpu = (sc_gpu *)self;
    batch pending = {gpu, to.type, to.data, 0};
    for (size_t row = 0; row < (size_t)to.rows; row++) {
        if (to.type != SC_WEIGHTS && to.stride != to.cols) {
            send(&pending);
            pending.to = (char *)to.data + row * to.stride * sc_element_size(self, to.type);
        }
        append(&pending, (const char *)host + row * host_stride * host_size(gpu, to.type), to.cols);
        if (to.type == SC_WEIGHTS)
            append(&pending, (const char *)zeros, padded(to.cols) - to.cols);
    }
    send(&pending);
}

// The stream has sent all that was staged before it gets here, so the whole buffer is free.
static void fetch(sc_gpu *gpu, char *host, const char *from, sc_type type, size_t count) {
    size_t size = sc_element_size(&gpu->backend, type);
    while (count > 0 && !gpu->failed) {
        size_t taken = least(count, SC_STAGING_BYTES / size);
        sc_gpu_check(
            gpu,
            cudaMemcpyAsync(gpu->staging, from, taken * size, cudaMemcpyDeviceToHost, gpu->stream),
            "copying from the GPU");
        if (!sc_gpu_wait(gpu))
            return;
        if (is_halved(type))
            sc_widen((float *)host, (const uint16_t *)gpu->staging, taken);
        else
            memcpy(host, gpu->staging, taken * size);
        host += taken * host_size(gpu, type);
        from += taken * size;
        count -= taken;
    }
}

const char *sc_gpu_read(sc_backend *self, void *host, sc_tensor from) {
    sc_gpu *gpu = (sc_gpu *)self;
    if (from.rows == 0)
        sc_gpu_wait(gpu);
    else if (from.stride == from.cols)
        fetch(gpu, host, from.data, from.type, (size_t)from.rows * from.cols);
    else
        for (size_t row = 0; row < (size_t)from.rows; row++)
            fetch(gpu, (char *)host + row * from.cols * host_size(gpu, from.type),
                  (char *)from.data + row * from.stride * sc_element_size(self, from.type),
                  from.type, from.cols);
    return gpu->failed ? gpu->failure.text : NULL;
}
