#include "tests/cuda/gpu_check/parity.h"

#include <stdlib.h>

static const double TOLERANCE = 0.01; // a cosine of 0.9999 or more

typedef struct {
    const char *name;
    sc_tensor tensor;
} result;

// Past the last, one with no name.
static result result_of(const networks *nets, int index) {
    if (nets->look.see.count) { // the logits depend on the prompt's keys and values too
        const result results[] = {{"Image tokens", nets->look.image_tokens},
                                  {"The last logits", nets->look.text.next_logits},
                                  {0}};
        return results[index];
    }
    const sc_program *step = &nets->head.step;
    const result results[] = {
        {"SigLIP", nets->siglip.feature},
        {"Motion", nets->motion.grid},
        {"DETR's ResNet", nets->feature_map},
        {"DETR's states", nets->detr.states},
        {"DETR's logits", nets->detr.logits},
        {"DETR's boxes", nets->detr.boxes},
        {"HMN's entities", nets->hmn.entity_features},
        {"HMN's sentence module", nets->hmn.video_features},
        {"HMN's last logits", step->ops[step->count - 1].in}, // nothing has run since
        {"HMN's best words", nets->head.choices},
        {0},
    };
    return results[index];
}

static bool print_errors(const networks *cpu, const networks *gpus, int count, int index) {
    result reference = result_of(cpu, index);
    float *wanted = values_of(cpu->backend, reference.tensor);
    bool agree = true;
    printf("  %-24s", reference.name);
    for (const networks *gpu = gpus; gpu < gpus + count; gpu++) {
        float *found = values_of(gpu->backend, result_of(gpu, index).tensor);
        double error =
            relative_error(found, wanted, (size_t)reference.tensor.rows * reference.tensor.cols);
        printf("%12.5f", error);
        agree &= error <= TOLERANCE;
        free(found);
    }
    puts(agree ? "" : "  FAILED");
    free(wanted);
    return agree;
}

bool networks_agree(networks *gpus, int count, const network_sizes *sizes) {
    const sc_backend_options options = {.name = "cpu"};
    networks cpu =
        gpus->look.see.count ? look_open(&options, sizes) : networks_open(&options, sizes, 0);
    bool agree = true;
    for (uint32_t run = 1; run <= 2; run++) {
        run_stages(&cpu, run);
        for (int i = 0; i < count; i++)
            run_stages(&gpus[i], run);
        printf("Run %u: error relative to the CPU, of at most %g\n", run, TOLERANCE);
        for (int i = 0; result_of(&cpu, i).name; i++)
            agree &= print_errors(&cpu, gpus, count, i);
    }
    networks_close(&cpu);
    return agree;
}
