#include "gst/live.h"

#include "gst/change.h"
#include "gst/fault.h"
#include "gst/plugins.h"
#include "gst/rtsp.h"
#include "gst/v4l2.h"

static const double GAP = 1.0 / SC_KEYFRAME_RATE;
static const double GAP_TOLERANCE = 0.55 * GAP; // lets a camera of 2 or 5 frames a second through
static const GstClockTime PATIENCE = 60 * GST_SECOND; // the parent's deadlines come first

struct sc_live {
    sc_source_kind kind;
    GstElement *source;
    sc_pipeline *pipeline;
    const sc_view *view;

    // Of the last frame.
    GstClockTime stamp;
    int64_t arrival;
    double time; // seconds since the first; never goes back

    double due; // when the next keyframe is
    sc_image *now, *earlier;
    double now_time; // when `now` was last on show
    sc_change change;
};

static GstElement *described_source(const char *description, GError **error) {
    if (!sc_plugins_load(error))
        return NULL;
    // The added element gives the bin an output even if the last one's pad appears later.
    g_autofree char *whole = g_strconcat(description, " ! identity name=output", NULL);
    g_autoptr(GError) cause = NULL;
    GstElement *bin = gst_parse_bin_from_description_full(whole, FALSE, NULL,
                                                          GST_PARSE_FLAG_FATAL_ERRORS, &cause);
    g_autoptr(GstElement) last = bin ? gst_bin_get_by_name(GST_BIN(bin), "output") : NULL;
    if (last) {
        sc_plugins_expose(bin, last);
        return bin;
    }
    g_autofree char *why = sc_address_redact(cause ? cause->message : "syntax error");
    bool missing = g_error_matches(cause, GST_PARSE_ERROR, GST_PARSE_ERROR_NO_SUCH_ELEMENT);
    sc_fail(error, SC_FAULT_UNSUPPORTED, "the pipeline cannot be built (%s); %s", why,
            missing ? "check the name, or install the plugin that has it"
                    : "write it as for gst-launch-1.0, without a sink");
    return NULL;
}

static GstElement *source_for(const sc_address *address, GError **error) {
    if (address->kind == SC_SOURCE_V4L2)
        return sc_v4l2_source(address->location, error);
    if (address->kind == SC_SOURCE_RTSP)
        return sc_rtsp_source(address, error);
    g_autoptr(GstElementFactory) argus =
        sc_plugins_load(NULL) ? gst_element_factory_find("nvarguscamerasrc") : NULL;
    if (address->kind == SC_SOURCE_PIPELINE || argus)
        return described_source(address->location, error);
    sc_fail(error, SC_FAULT_UNSUPPORTED,
            "csi:// needs Argus; on a Jetson, install nvidia-l4t-gstreamer");
    return NULL;
}

sc_live *sc_live_open(const sc_address *address, sc_hardware hardware, GError **error) {
    GstElement *source = source_for(address, error);
    sc_pipeline *pipeline =
        source ? sc_pipeline_start(source, SC_PIPELINE_LIVE, hardware, error) : NULL;
    if (!pipeline)
        return NULL;
    sc_live *live = g_new(sc_live, 1);
    *live = (sc_live){address->kind, source, pipeline, .view = hardware.view};
    return live;
}

static sc_fault fault_of(const GError *cause) {
    if (g_error_matches(cause, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE))
        return SC_FAULT_DAMAGED;
    switch (cause->domain == GST_RESOURCE_ERROR ? cause->code : GST_RESOURCE_ERROR_FAILED) {
    case GST_RESOURCE_ERROR_NOT_FOUND:
        return SC_FAULT_ABSENT;
    case GST_RESOURCE_ERROR_BUSY:
        return SC_FAULT_BUSY;
    case GST_RESOURCE_ERROR_NOT_AUTHORIZED:
        return SC_FAULT_AUTH;
    default:
        return SC_FAULT_FAILED;
    }
}

static bool explain(const sc_live *live, const GError *cause, GError **error) {
    // Argus tells of most of its failures by ending the stream.
    if (live->kind == SC_SOURCE_CSI && (!cause || cause->domain != SC_FAULT))
        return sc_fail(
            error, live->now ? SC_FAULT_CLOSED : SC_FAULT_ABSENT,
            "Argus gives no frames; check the sensor's cable and number, close any other "
            "program that uses it, and restart nvargus-daemon");
    if (!cause)
        return sc_fail(error, SC_FAULT_CLOSED, "the stream has ended; check the source");
    if (cause->domain == SC_FAULT)
        return sc_fail(error, cause->code, "%s", cause->message);
    if (live->kind == SC_SOURCE_RTSP && cause->domain == GST_RESOURCE_ERROR)
        return sc_rtsp_explain(live->source, cause->code, live->now != NULL, error);
    if (live->kind == SC_SOURCE_RTSP &&
        g_error_matches(cause, GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND))
        return sc_rtsp_explain(live->source, GST_RESOURCE_ERROR_SETTINGS, false, error);
    g_autofree char *why = sc_address_redact(cause->message);
    sc_fault fault = fault_of(cause);
    return sc_fail(error, fault, "the source failed (%s); %s", why,
                   fault == SC_FAULT_BUSY ? "close the program that is using it"
                                          : "check it, or set GST_DEBUG=2 to learn more");
}

// Moves the time on to a new frame, and returns by how much. Timestamps tell that best, since
// frames arrive in bursts; but they may be absent, repeat or jump.
static double tick(sc_live *live, GstClockTime stamp) {
    int64_t arrival = g_get_monotonic_time();
    double step = live->arrival ? (double)(arrival - live->arrival) / G_USEC_PER_SEC : 0;
    if (live->arrival && stamp > live->stamp && stamp - live->stamp <= GST_SECOND)
        step = (double)(stamp - live->stamp) / GST_SECOND;
    live->stamp = stamp;
    live->arrival = arrival;
    live->time += step;
    return step;
}

// Takes the frame nearest to each point of a fixed grid, which moves only after a missed point.
static bool is_keyframe(sc_live *live, GstSample *sample) {
    double step = tick(live, GST_BUFFER_PTS(gst_sample_get_buffer(sample)));
    if (live->time + MIN(step, GAP) / 2 < live->due)
        return false;
    live->due = (live->time - live->due < GAP_TOLERANCE ? live->due : live->time) + GAP;
    return true;
}

static bool convert(sc_live *live, GstSample *sample, sc_keyframe *keyframe, GError **error) {
    g_clear_pointer(&live->earlier, sc_image_unref);
    live->earlier = live->now;
    live->now = sc_image_from_sample(sample, sc_pipeline_hints(live->pipeline), live->view, error);
    if (!live->now)
        return false;
    bool gap_fits = ABS(live->time - live->now_time - GAP) <= GAP_TOLERANCE;
    sc_keyframe pair = sc_image_pair(live->now, gap_fits ? live->earlier : NULL);
    keyframe->now = pair.now;
    keyframe->earlier = pair.earlier;
    return true;
}

// An unchanged frame is not even converted, unless that is the only way to tell.
static bool take(sc_live *live, GstSample *sample, sc_keyframe *keyframe, GError **error) {
    sc_change *change = &live->change;
    *keyframe = (sc_keyframe){.time = live->time, .arrival = live->arrival};
    bool is_judged =
        sc_glimpse_sample(&change->latest, sample, sc_pipeline_hints(live->pipeline), live->view);
    if (is_judged)
        sc_change_judge(change, keyframe, live->view, live->time);
    if (!keyframe->unchanged && !convert(live, sample, keyframe, error))
        return false;
    if (!is_judged)
        sc_change_judge_picture(change, keyframe, live->view, live->time);
    live->now_time = live->time;
    return true;
}

bool sc_live_next(sc_live *live, sc_keyframe *keyframe, GError **error) {
    for (;;) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(GstSample) sample = sc_pipeline_pull(live->pipeline, PATIENCE, &cause);
        if (!sample)
            return explain(live, cause, error);
        if (is_keyframe(live, sample))
            return take(live, sample, keyframe, error);
    }
}
