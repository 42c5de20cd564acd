// Sizes lie below, on and above the backends' tiles. kernels/check/cases.h explains the numbers.
#include "tests/c/table.h"

#include <stdio.h>
#include <string.h>

#include "kernels/check/cases.h"
#include "kernels/cuda/launch.h"

enum { ARENA = 24 << 20 };

// clang-format off
static const sc_case CASES[] = {
    SC_CASE(linear, 1, 1, 1),
    SC_CASE(linear, 1, 700, 300, SC_SIGMOID),
    SC_CASE(linear, 5, 33, 767, SC_GELU, SC_RESIDUAL),
    SC_CASE(linear, 15, 32, 768, SC_GELU, SC_NO_BIAS),
    SC_CASE(linear, 15, 47, 769, SC_RELU, SC_REPEATED),
    SC_CASE(linear, 7, 64, 1171, SC_RELU, SC_RESIDUAL),
    SC_CASE(linear, 9, 21, 64, SC_IDENTITY, SC_TO_FLOAT),
    SC_CASE(linear, 5, 203, 40, SC_IDENTITY, SC_TO_FLOAT | SC_REPEATED),
    SC_CASE(linear, 100, 92, 72, SC_SIGMOID, SC_TO_FLOAT),
    SC_CASE(linear, 33, 9, 201, SC_GELU, SC_NO_BIAS),
    SC_CASE(linear, 210, 35, 40, SC_GELU),
    SC_CASE(linear, 211, 97, 40, SC_RELU, SC_RESIDUAL),
    SC_CASE(linear, 1300, 17, 24, SC_IDENTITY),
    SC_CASE(linear, 430, 130, 9, SC_GELU, SC_REPEATED),
    SC_CASE(convolve, 1, 1, 3, 1, 1, 5, 7, SC_RELU, SC_RESIDUAL),
    SC_CASE(convolve, 2, 3, 7, 2, 3, 4, 9, SC_RELU, SC_RESIDUAL),
    SC_CASE(convolve, 23, 18, 7, 2, 3, 4, 33, SC_RELU, SC_RESIDUAL),
    SC_CASE(convolve, 19, 13, 3, 1, 1, 50, 17, SC_RELU, SC_RESIDUAL),
    SC_CASE(convolve, 8, 7, 3, 2, 1, 131, 16, SC_RELU, SC_RESIDUAL),
    SC_CASE(convolve, 9, 6, 1, 2, 0, 784, 31, SC_RELU, SC_RESIDUAL),
    SC_CASE(convolve, 48, 32, 16, 16, 0, 4, 40, SC_RELU, SC_RESIDUAL),
    SC_CASE(convolve, 31, 29, 1, 1, 0, 7, 64, SC_RELU, SC_RESIDUAL),
    // In the dense layout, these suit cuDNN.
    SC_CASE(convolve, 11, 7, 3, 1, 1, 64, 40, SC_RELU),
    SC_CASE(convolve, 9, 12, 3, 2, 1, 24, 16, SC_RELU, SC_RESIDUAL),
    SC_CASE(convolve, 13, 6, 1, 2, 0, 72, 136, SC_IDENTITY),
    SC_CASE(convolve, 5, 9, 1, 1, 0, 8, 8, SC_IDENTITY, SC_RESIDUAL),
    SC_CASE(max_pool, 1, 1, 3, 2, 1, 1),             SC_CASE(max_pool, 12, 9, 3, 2, 1, 37),
    SC_CASE(max_pool, 17, 16, 3, 2, 1, 64),
    SC_CASE(resize, 1, 1, 3, 5, 4, SC_BICUBIC),      SC_CASE(resize, 37, 23, 4, 37, 23, SC_BICUBIC),
    SC_CASE(resize, 101, 67, 3, 16, 24, SC_BICUBIC), SC_CASE(resize, 21, 90, 4, 64, 33, SC_BILINEAR),
    SC_CASE(resize, 1920, 3, 4, 7, 2, SC_BICUBIC),   SC_CASE(resize, 2, 1920, 3, 3, 1, SC_BILINEAR),
    SC_CASE(resize, 767, 5, 4, 544, 3, SC_BILINEAR),
    SC_CASE(motion, 0),
    SC_CASE(norm, 1, 1),    SC_CASE(norm, 33, 15),   SC_CASE(norm, 2, 16),
    SC_CASE(norm, 70, 773), SC_CASE(norm, 2, 2056),
    SC_CASE(add, 3, 17, true), SC_CASE(add, 2, 5, false), SC_CASE(add, 35, 64, true),
    SC_CASE(attend, 1, 1, SC_ALL, 1, 1, 1),          SC_CASE(attend, 29, 33, SC_ALL, 3, 8, 2),
    SC_CASE(attend, 8, 20, 7, 8, 5, 2),              SC_CASE(attend, 8, 20, 0, 2, 32, 1),
    SC_CASE(attend, 13, 390, SC_ALL, 2, 33, 2),      SC_CASE(attend, 1, 32, 32, 2, 64, 9),
    SC_CASE(attend, 65, 129, SC_ALL, 2, 64, 2),      SC_CASE(attend, 100, 70, 64, 2, 32, 3),
    SC_CASE(attend, 3, 19, 11, 2, 65, 2),
    SC_CASE(additive, 1, 1, SC_ALL, 1, 1),           SC_CASE(additive, 5, 15, 4, 33, 24),
    SC_CASE(additive, 3, 17, SC_ALL, 64, 47),        SC_CASE(additive, 2, 8, 0, 16, 16),
    SC_CASE(additive, 2, 8, SC_ALL, 256, 384),
    SC_CASE(lstm_step, 1, 1, 3), SC_CASE(lstm_step, 5, 37, 3), SC_CASE(lstm_step, 2, 32, 200),
    SC_CASE(lstm_step, 3, 100, 3),
    SC_CASE(lstm, 15, 15, 32, false), SC_CASE(lstm, 15, 6, 19, true), SC_CASE(lstm, 3, 1, 390, false),
    SC_CASE(lstm, 3, 2, 130, true),
    SC_CASE(max_rows, 15, 1, 9), SC_CASE(max_rows, 15, 11, 33), SC_CASE(max_rows, 3, SC_ALL, 300),
    SC_CASE(gather, 19, 4, 0, 0, 3, 1),              SC_CASE(gather, 517, 2, 2, 4, 0, 1, true),
    SC_CASE(top_words, 1, 5, 5, 3),                  SC_CASE(top_words, 5, 101, 5, 8),
    SC_CASE(top_words, 16, 4099, 16, 150),           SC_CASE(top_words, 2, 33, 3, 0), // all tied
    SC_CASE(resize, 1, 1, 3, 5, 4, SC_LANCZOS),      SC_CASE(resize, 37, 23, 4, 37, 23, SC_LANCZOS),
    SC_CASE(resize, 101, 67, 3, 16, 24, SC_LANCZOS), SC_CASE(resize, 21, 90, 4, 64, 33, SC_LANCZOS),
    SC_CASE(attend, 70, 131, SC_ALL, 2, 72, 2),      SC_CASE(attend, 3, 19, 11, 2, 97, 2),
    SC_CASE(attend, 1, 300, 259, 3, 20, 2),          SC_CASE(attend, 1, 20, 0, 2, 32, 1),
    SC_CASE(rms_norm, 1, 1, 1),   SC_CASE(rms_norm, 33, 15, 1),     SC_CASE(rms_norm, 2, 16, 0),
    SC_CASE(rms_norm, 7, 960, 50), SC_CASE(rms_norm, 2, 2057, 60000),
    SC_CASE(gate, 1, 1, 1),       SC_CASE(gate, 33, 17, 8),         SC_CASE(gate, 3, 2560, 200),
    SC_CASE(rotate, 1, 1, 2, 0),  SC_CASE(rotate, 33, 3, 6, 5),     SC_CASE(rotate, 5, 2, 72, 72),
    SC_CASE(rotate, 9, 20, 64, 320),
    SC_CASE(scatter, 1, 1, 1),    SC_CASE(scatter, 33, 19, 40),     SC_CASE(scatter, 7, 640, 9),
    SC_CASE(texts, 1, 1, 1, 1, 0, 1, 0, 1),          SC_CASE(texts, 3, 1, 64, 4, 0, 1, 0, 131),
    SC_CASE(texts, 6, 2, 64, 4, 68, 4, 0, 17, 9),    SC_CASE(texts, 2, 2, 72, 4, 64, 3, 5, 7, 1),
    SC_CASE(texts, 4, 2, 16, 9, 9, 2, 70, 2, 70),    SC_CASE(texts, 6, 3, 5, 2, 3, 5, 1, 3),
    SC_CASE(texts, 6, 2, 64, 40, 68, 1, 300, 1),     SC_CASE(texts, 2, 2, 72, 4, 0, 1, 32, 1),
    SC_CASE(texts, 9, 1, 32, 4, 5, 1, 0, 1),         SC_CASE(texts, 2, 1, 64, 1, 0, 0, 0, 0, 1),
    SC_CASE(texts, 4, 2, 128, 4, 20, 2, 3, 9, 2),    SC_CASE(texts, 2, 1, 130, 4, 7, 2, 3, 2, 1),
    SC_CASE(sights, 3, 1, 64, 4, 70, 200),           SC_CASE(sights, 2, 2, 33, 4, 9, 300),
    SC_CASE(sights, 6, 2, 64, 4, 1, 500),            SC_CASE(sights, 4, 1, 8, 4, 40, 3),
    SC_SOME(1, linear, 16, 70, 200, SC_IDENTITY, SC_NO_BIAS | SC_TO_FLOAT),
    SC_SOME(9, linear, 16, 33, 64, SC_GELU, SC_RESIDUAL),
    SC_SOME(1, linear, 128, 70, 72, SC_IDENTITY, SC_NO_BIAS | SC_RESIDUAL),
    SC_SOME(67, linear, 128, 97, 200, SC_IDENTITY, SC_NO_BIAS | SC_RESIDUAL),
    SC_SOME(128, linear, 128, 33, 40, SC_RELU),
    SC_SOME(5, norm, 9, 33),      SC_SOME(5, rms_norm, 9, 33, 1),   SC_SOME(2, add, 35, 64, true),
    SC_SOME(17, gate, 40, 72, 8), SC_SOME(17, rotate, 40, 3, 16, 16),
    SC_SOME(17, scatter, 40, 24, 50),                SC_SOME(3, gather, 19, 4, 0, 3, 3, 1),
    SC_SOME(1, texts, 3, 1, 64, 4, 68, 1, 9, 128),   SC_SOME(70, texts, 3, 1, 64, 4, 68, 8, 0, 16),
    SC_SOME(19, sights, 4, 2, 16, 4, 128, 90),
    SC_CASE(to_gate, 1, 1, 1),    SC_CASE(to_gate, 8, 301, 21),     SC_CASE(to_gate, 9, 40, 8),
    SC_SOME(3, to_gate, 5, 2100, 9),                 SC_CASE(to_gate, 2, 64, 40, SC_REUSE_INPUT),
    SC_CASE(to_gate, 2, 24, 8, SC_KEEP_NORM),        SC_CASE(to_gate, 2, 24, 8, SC_KEEP_PRODUCT),
    SC_CASE(to_heads, 1, 9, 1, 2),                   SC_CASE(to_heads, 8, 75, 4, 6, 6, 12),
    SC_SOME(4, to_heads, 6, 64, 3, 16, 16, 32),      SC_CASE(to_heads, 2, 24, 2, 8, 5, 13),
};

// SmolVLM2's shapes, in the dense layout only. Some have fewer outputs or heads, to be quick.
static const sc_case LOOK_CASES[] = {
    SC_CASE(resize, 1920, 30, 4, 512, 8, SC_LANCZOS), SC_CASE(resize, 30, 1920, 3, 8, 512, SC_LANCZOS),
    SC_CASE(attend, 70, 1024, SC_ALL, 1, 64, 2),
    SC_CASE(convolve, 32, 32, 4, 4, 0, 768, 16, SC_IDENTITY, SC_NO_BIAS),
    SC_CASE(linear, 1, 1600, 960, SC_IDENTITY, SC_NO_BIAS),
    SC_CASE(to_heads, 1, 960, 4, 64, 64, 128),         SC_CASE(to_gate, 1, 960, 160),
    SC_CASE(to_gate, 8, 4096, 8),
    SC_SOME(80, linear, 128, 96, 2560, SC_IDENTITY, SC_NO_BIAS | SC_RESIDUAL),
    SC_SOME(3, linear, 16, 49280, 8, SC_IDENTITY, SC_NO_BIAS | SC_TO_FLOAT),
    SC_SOME(80, texts, 15, 5, 64, 4, 0, 1, 0, 80, 48), SC_CASE(texts, 15, 5, 64, 4, 68, 1, 955, 1),
};

static const sc_case INT8_CASES[] = {
    SC_CASE(linear, 1, 1, 64, SC_IDENTITY, SC_INT8),
    SC_CASE(linear, 2, 65, 128, SC_GELU, SC_INT8 | SC_RESIDUAL),
    SC_CASE(linear, 9, 64, 192, SC_RELU, SC_INT8 | SC_REPEATED),
    SC_CASE(linear, 16, 47, 768, SC_SIGMOID, SC_INT8 | SC_NO_BIAS | SC_TO_FLOAT),
    SC_CASE(linear, 431, 70, 256, SC_GELU, SC_INT8 | SC_RESIDUAL),
    SC_CASE(convolve, 1, 1, 3, 1, 1, 64, 7, SC_RELU, SC_INT8),
    SC_CASE(convolve, 19, 13, 3, 1, 1, 128, 17, SC_RELU, SC_INT8 | SC_RESIDUAL),
    SC_CASE(convolve, 8, 7, 3, 2, 1, 512, 33, SC_RELU, SC_INT8),
    SC_CASE(convolve, 9, 6, 1, 2, 0, 320, 130, SC_IDENTITY, SC_INT8),
    SC_CASE(attend, 1, 1, SC_ALL, 1, 1, 1, true),    SC_CASE(attend, 8, 20, 0, 2, 32, 1, true),
    SC_CASE(attend, 29, 97, 95, 3, 33, 2, true),     SC_CASE(attend, 70, 197, SC_ALL, 2, 72, 2, true),
    SC_CASE(attend, 577, 100, SC_ALL, 1, 64, 2, true), SC_CASE(attend, 3, 9, SC_ALL, 1, 130, 1, true),
    SC_CASE(attend, 5, 7, SC_ALL, 1, 128, 0, true), // all zeros
    SC_CASE(linear, 13, 70, 768, SC_GELU, SC_INT8 | SC_STIRRED),
    SC_CASE(linear, 1, 33, 256, SC_IDENTITY, SC_INT8 | SC_STIRRED | SC_RESIDUAL),
    SC_CASE(linear, 1, 70, 960, SC_IDENTITY, SC_INT8 | SC_FINE),
    SC_CASE(linear, 23, 65, 512, SC_GELU, SC_INT8 | SC_FINE | SC_RESIDUAL),
    SC_CASE(convolve, 5, 4, 3, 1, 1, 64, 7, SC_RELU, SC_INT8 | SC_FINE),
    SC_CASE(convolve, 12, 8, 4, 4, 0, 256, 19, SC_IDENTITY, SC_INT8 | SC_FINE),
    SC_CASE(linear, 1, 200, 960, SC_IDENTITY, SC_INT8 | SC_NO_BIAS),
    SC_CASE(linear, 1, 70, 2560, SC_IDENTITY, SC_INT8 | SC_NO_BIAS | SC_RESIDUAL),
    SC_CASE(convolve, 8, 8, 4, 4, 0, 768, 33, SC_IDENTITY, SC_INT8 | SC_NO_BIAS),
    SC_CASE(linear, 23, 70, 256, SC_RELU, SC_INT8 | SC_RESIDUAL | SC_IN_PLACE),
    SC_CASE(linear, 23, 70, 1600, SC_RELU, SC_RESIDUAL | SC_IN_PLACE), // in several passes
    SC_SOME(1, linear, 16, 130, 960, SC_IDENTITY, SC_INT8 | SC_NO_BIAS | SC_TO_FLOAT),
    SC_SOME(7, linear, 16, 130, 192, SC_IDENTITY, SC_INT8 | SC_NO_BIAS | SC_TO_FLOAT),
    SC_SOME(67, linear, 128, 70, 320, SC_IDENTITY, SC_INT8 | SC_NO_BIAS | SC_RESIDUAL),
};
// clang-format on

typedef struct {
    sc_harness *harness;
    const char *only;
    uint32_t seed;
    int count, right;
} tally;

static void try_case(tally *so_far, sc_case trial, sc_layout layout) {
    if (so_far->only && strcmp(so_far->only, trial.name) != 0)
        return;
    sc_reason why;
    if (sc_harness_passes(so_far->harness, &trial, layout, so_far->seed + so_far->count++, &why))
        so_far->right++;
    else
        puts(why.text);
}

// Every remainder of a CPU's register tile.
static void try_edges(tally *so_far) {
    static const int widths[] = {3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65};
    for (int rows = 1, n = 0; rows <= 29; rows++)
        for (size_t i = 0; i < sizeof widths / sizeof *widths; i++, n++)
            try_case(so_far, (sc_case)SC_CASE(linear, rows, widths[i], 19, n % 4, n % 3),
                     SC_RAGGED);
}

// Each of a GPU's tiles: several blocks, in both orders, and more slices than its ring holds.
static void try_tiles(tally *so_far) {
    for (int tile = 1; tile <= SC_CUDA_TILES; tile++) {
        const sc_case products[] = {
            SC_CASE(linear, 129, 136, 72, SC_GELU, SC_RESIDUAL, tile),
            SC_CASE(linear, 1, 1, 8, SC_IDENTITY, SC_NO_BIAS, tile),
            SC_CASE(convolve, 15, 9, 3, 1, 1, 56, 35, SC_RELU, SC_REPEATED, tile),
            SC_SOME(37, linear, 129, 40, 72, SC_IDENTITY, SC_RESIDUAL, tile),
        };
        for (size_t i = 0; i < sizeof products / sizeof *products; i++)
            try_case(so_far, products[i], SC_PADDED);
    }
}

bool table_passes(sc_backend *backend, const char *only, uint32_t seed) {
    sc_reason why;
    tally all = {sc_harness_open(backend, ARENA, &why), only, seed, 0, 0};
    if (!all.harness) {
        puts(why.text);
        return false;
    }
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        for (sc_layout layout = 0; layout < SC_LAYOUTS; layout++)
            try_case(&all, CASES[i], layout);
    for (size_t i = 0; backend->int8 && i < sizeof INT8_CASES / sizeof *INT8_CASES; i++)
        for (sc_layout layout = 0; layout < SC_LAYOUTS; layout++)
            try_case(&all, INT8_CASES[i], layout);
    for (size_t i = 0; i < sizeof LOOK_CASES / sizeof *LOOK_CASES; i++)
        try_case(&all, LOOK_CASES[i], SC_DENSE);
    try_edges(&all);
    try_tiles(&all);
    sc_harness_close(all.harness);
    printf("%d of %d cases agree with the reference (seed %u)\n", all.right, all.count, seed);
    return all.count > 0 && all.right == all.count;
}
