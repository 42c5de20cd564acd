#include "tests/cuda/gpu_check/slices.h"

#include <stdlib.h>
#include <string.h>

#include "tests/cuda/gpu_check/stages.h"

enum { SLICE_LIMIT = 100000, LEAST_SLICES = 4 };

static bool same_bits(const networks *a, sc_tensor in_a, const networks *b, sc_tensor in_b) {
    float *first = values_of(a->backend, in_a), *second = values_of(b->backend, in_b);
    bool same = memcmp(first, second, sizeof(float) * in_a.rows * in_a.cols) == 0;
    free(first);
    free(second);
    return same;
}

static sc_program start(const networks *nets, sc_program program, const sc_frame *frame) {
    sc_load_frame(nets->graph, program, frame);
    return sc_run_slice(nets->graph, program);
}

// SigLIP and DETR take turns, and after each turn the head runs whole. Returns SigLIP's slices.
static int interleave(const networks *nets, sc_frame frame) {
    sc_program context = start(nets, nets->siglip.program, &frame);
    sc_program objects = start(nets, nets->detr.program, &frame);
    int slices = 1;
    while (context.count || objects.count) {
        slices += context.count > 0;
        context = sc_run_slice(nets->graph, context);
        objects = sc_run_slice(nets->graph, objects);
        sc_run_program(nets->graph, nets->head.step);
    }
    return slices;
}

bool slices_agree(const sc_backend_options *options) {
    networks whole = networks_open(options, &SMALL_SIZES, 0);
    networks sliced = networks_open(options, &SMALL_SIZES, SLICE_LIMIT);
    // Warm-ups on other inputs. A GPU's first run keeps our own convolutions' bits, not cuDNN's.
    run_stages(&whole, 2);
    run_stages(&sliced, 2);
    run_stages(&whole, 1);
    int slices = interleave(&sliced, seeded_frame(&whole, 1));
    bool agree = slices >= LEAST_SLICES &&
                 same_bits(&whole, whole.siglip.feature, &sliced, sliced.siglip.feature) &&
                 same_bits(&whole, whole.feature_map, &sliced, sliced.feature_map) &&
                 same_bits(&whole, whole.detr.states, &sliced, sliced.detr.states);
    printf("SigLIP in %d slices, between DETR's and the head's steps: %s\n", slices,
           agree ? "the bits agree" : "FAILED");
    networks_close(&whole);
    networks_close(&sliced);
    return agree;
}
