#include "gst/glimpse.h"

enum { LEAST_CELL = 8 }; // pixels along a side

typedef struct {
    const uint8_t *bytes;
    int width, height;
    size_t step, stride; // from one pixel to the next, and from one row
} plane;

typedef struct {
    int columns, rows;
    int mask_count;
    sc_area masks[SC_MAX_MASKS]; // as fractions of the planes
} grid;

// With a quarter of a cell to spare, for colour that is stored at half resolution.
static bool is_masked(const grid *cells, int row, int column) {
    float x = (float)column, y = (float)row, across = (float)cells->columns,
          down = (float)cells->rows;
    for (const sc_area *mask = cells->masks; mask < cells->masks + cells->mask_count; mask++)
        if (x + 1.25F > mask->x * across && x - 0.25F < (mask->x + mask->width) * across &&
            y + 1.25F > mask->y * down && y - 0.25F < (mask->y + mask->height) * down)
            return true;
    return false;
}

static uint32_t sum_of(plane from, GstVideoRectangle cell) {
    uint32_t sum = 0;
    for (int y = cell.y; y < cell.y + cell.h; y++) {
        const uint8_t *bytes = from.bytes + y * from.stride + cell.x * from.step;
        for (size_t x = 0; x < (size_t)cell.w; x++)
            sum += bytes[x * from.step];
    }
    return sum;
}

static void add_cell(sc_glimpse *glimpse, const plane *planes, const grid *cells, int row,
                     int column) {
    for (int c = 0; c < SC_COMPONENTS; c++) {
        plane from = planes[c];
        int x = column * from.width / cells->columns, y = row * from.height / cells->rows;
        GstVideoRectangle cell = {x, y, MAX((column + 1) * from.width / cells->columns - x, 1),
                                  MAX((row + 1) * from.height / cells->rows - y, 1)};
        uint32_t sum = sum_of(from, cell);
        glimpse->samples[c] = (float)(cell.w * cell.h);
        glimpse->cells[c][glimpse->count] = (float)sum / glimpse->samples[c];
        glimpse->fingerprint = (glimpse->fingerprint ^ sum) * 0x100000001b3; // FNV-1a's step
    }
    glimpse->count++;
}

// `turn` is what would make the planes upright.
static void shrink(sc_glimpse *glimpse, const plane *planes, const sc_view *view,
                   sc_orientation turn) {
    int width = glimpse->width = planes->width, height = glimpse->height = planes->height;
    int side = MAX(LEAST_CELL, (MAX(width, height) + SC_MOST_CELLS - 1) / SC_MOST_CELLS);
    grid cells = {MAX(width / side, 1), MAX(height / side, 1), .mask_count = view->mask_count};
    for (int i = 0; i < view->mask_count; i++)
        cells.masks[i] = sc_stored_area(sc_view_into_crop(view, view->masks[i]), turn);
    glimpse->count = 0;
    glimpse->fingerprint = 1;
    for (int row = 0; row < cells.rows; row++)
        for (int column = 0; column < cells.columns; column++)
            if (!is_masked(&cells, row, column))
                add_cell(glimpse, planes, &cells, row, column);
    glimpse->fingerprint += !glimpse->fingerprint;
}

static bool is_plain(const GstVideoFormatInfo *format) {
    GstVideoFormatFlags awkward = GST_VIDEO_FORMAT_FLAG_PALETTE | GST_VIDEO_FORMAT_FLAG_COMPLEX |
                                  GST_VIDEO_FORMAT_FLAG_TILED | GST_VIDEO_FORMAT_FLAG_ALPHA;
    return !(format->flags & awkward) && format->n_components > 0 && format->depth[0] == 8 &&
           format->pixel_stride[0] > 0;
}

static plane plane_of(const GstVideoFrame *frame, int component, sc_area crop) {
    int c = MIN(component, (int)GST_VIDEO_FRAME_N_COMPONENTS(frame) - 1); // grey has only one
    GstVideoRectangle part = sc_pixels_of(crop, GST_VIDEO_FRAME_COMP_WIDTH(frame, c),
                                          GST_VIDEO_FRAME_COMP_HEIGHT(frame, c));
    plane made = {GST_VIDEO_FRAME_COMP_DATA(frame, c), part.w, part.h,
                  GST_VIDEO_FRAME_COMP_PSTRIDE(frame, c), GST_VIDEO_FRAME_COMP_STRIDE(frame, c)};
    made.bytes += part.y * made.stride + part.x * made.step;
    return made;
}

bool sc_glimpse_sample(sc_glimpse *glimpse, GstSample *sample, sc_frame_hints hints,
                       const sc_view *view) {
    GstVideoFrame frame;
    if (!sc_map_sample(&frame, sample))
        return false;
    bool is_readable = is_plain(frame.info.finfo);
    if (is_readable) {
        sc_area crop = sc_view_stored_crop(view, hints.orientation);
        plane planes[] = {plane_of(&frame, 0, crop), plane_of(&frame, 1, crop),
                          plane_of(&frame, 2, crop)};
        shrink(glimpse, planes, view, sc_view_orientation(view, hints.orientation));
    }
    gst_video_frame_unmap(&frame);
    return is_readable;
}

void sc_glimpse_picture(sc_glimpse *glimpse, sc_picture picture, const sc_view *view) {
    plane planes[SC_COMPONENTS];
    for (int c = 0; c < SC_COMPONENTS; c++)
        planes[c] = (plane){picture.pixels + c, picture.width, picture.height, 4, picture.stride};
    shrink(glimpse, planes, view, SC_UPRIGHT);
}
