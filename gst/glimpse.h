// A frame shrunk to the means of a grid of cells, in each of three components. Sensor noise
// averages out of those, and a small figure does not.
#ifndef SC_GST_GLIMPSE_H
#define SC_GST_GLIMPSE_H

#include "gst/image.h"

enum { SC_COMPONENTS = 3, SC_MOST_CELLS = 96 }; // the second is along a side

typedef struct {
    int width, height;            // of the frame
    int count;                    // of cells; those that touch a mask are left out
    float samples[SC_COMPONENTS]; // in a cell
    uint64_t fingerprint;         // the same only for frames that repeat exactly; never 0
    float cells[SC_COMPONENTS][SC_MOST_CELLS * SC_MOST_CELLS];
} sc_glimpse;

// Of a decoded frame, before any conversion. False if its format is not one of plain bytes.
bool sc_glimpse_sample(sc_glimpse *glimpse, GstSample *sample, sc_frame_hints hints,
                       const sc_view *view);

void sc_glimpse_picture(sc_glimpse *glimpse, sc_picture picture, const sc_view *view);

#endif
