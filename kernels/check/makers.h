// A maker for each operation, and the meaning of its case's numbers. Those left out are zero.
#ifndef SC_KERNELS_CHECK_MAKERS_H
#define SC_KERNELS_CHECK_MAKERS_H

#include "kernels/check/rig.h"

#define SC_CASE(name, ...)                                                                         \
    {                                                                                              \
#name, sc_make_##name, {                                                                   \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

// A product's extras.
enum { SC_NO_BIAS = 1, SC_RESIDUAL = 2, SC_REPEATED = 4, SC_TO_FLOAT = 8, SC_INT8 = 16 };
enum { SC_ALL = -1 }; // a count

// A shape is five numbers: width, height, patch, step and padding.
sc_maker sc_make_linear;    // rows, outputs, inputs, activation, extras, tile
sc_maker sc_make_convolve;  // a shape, channels, outputs, activation, extras, tile
sc_maker sc_make_max_pool;  // a shape, channels
sc_maker sc_make_resize;    // width, height, pixel size, new width, new height, filter
sc_maker sc_make_motion;    // none
sc_maker sc_make_norm;      // rows, width
sc_maker sc_make_add;       // rows, width, whether there is another operand
sc_maker sc_make_attend;    // queries, keys, count, heads, head width, spread
sc_maker sc_make_additive;  // queries, keys, count, key width, value width
sc_maker sc_make_lstm_step; // rows, width, spread
sc_maker sc_make_lstm;      // rows, count, width, reverse
sc_maker sc_make_max_rows;  // rows, count, width
sc_maker sc_make_gather;    // width, then five of five rows
sc_maker sc_make_top_words; // rows, words, choices, spread

#endif
