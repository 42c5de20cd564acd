// The seeded networks on one backend, and the stages of a caption or of a look.
#pragma once

#include "engine/caption/head.h"
#include "engine/language/text_model.h"
#include "engine/vision/vision.h"
#include "tests/cuda/gpu_check/seeded.h"

enum { BEAM = 5, WORDS_A_CAPTION = 12 };

typedef struct {
    sc_backend *backend;
    sc_graph *graph;
    sc_plan plan;
    int64_t slice_limit; // of the networks that read frames
    sc_siglip siglip;
    sc_motion motion;
    sc_detr detr;
    sc_tensor feature_map; // of the ResNet, whose faults a seeded transformer might smooth over
    sc_head head;
    sc_hmn hmn;
    struct {
        sc_program see;
        sc_tensor image_tokens;
        sc_text_model text;
    } look;
    const struct stage *stages; // STAGE_COUNT of them
    uint8_t *pictures;          // two frames
    float *noise;               // enough for any input
    float *mask;
} networks;

// Ends the program with the message, as all of gpu-check does if it cannot go on.
void give_up(const char *message) __attribute__((noreturn));
void *room_for(size_t count, size_t size); // zeroed
sc_backend *open_backend(const sc_backend_options *options);
void finish_work(sc_backend *backend);

networks networks_open(const sc_backend_options *options, const network_sizes *sizes,
                       int64_t slice_limit);
// The look in place of the others, since a small board has no room for several of each.
networks look_open(const sc_backend_options *options, const network_sizes *sizes);
void networks_close(networks *nets);

// Chooses the frames and features that the stages get.
void networks_seed(networks *nets, uint32_t seed);
sc_frame seeded_frame(const networks *nets, size_t index);

// Each sends its inputs, runs, and waits for its result, as the engine would.
typedef struct stage {
    const char *name;
    void (*run)(const networks *nets);
} stage;

enum { KEYFRAME, DETECTION, CAPTION, STAGE_COUNT }; // the glance's
enum { PICTURE, PROMPT, NEXT_TOKEN };               // the look's
void run_stages(networks *nets, uint32_t seed);     // seeds, and runs each

// A tensor's values, to be freed. Of a choice, its score.
float *values_of(sc_backend *backend, sc_tensor tensor);

// The length of the difference over that of `wanted`; NaN if either holds NaN.
double relative_error(const float *found, const float *wanted, size_t count);
