// libscenecap: frames in, a sentence out. examples/caption_frame.c shows the shortest use.
//
// An engine holds the networks. A window gives a caption of one file or camera. A monitor does all
// that a live camera needs: it judges each picture, captions it, and decides what to announce.
//
// Opening any of these allocates all that it will use; keyframes and captions allocate nothing. One
// thread at a time may use an engine, with its windows and monitors. A function that fails returns
// false or NULL, and says why in `error`.
//
// Later versions take new fields from `reserved`, so leave that zero, as any initialiser does.
#ifndef SCENECAP_H
#define SCENECAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default) // the library exports these names, and no others

#define SC_VERSION "0.1.0"

enum {
    SC_MAX_FRAME_SIDE = 1920,
    SC_MAX_KEYFRAMES = 15, // in a window
    SC_MAX_DETECTIONS = 5, // keyframes of a window that the detector has seen
    SC_MAX_OBJECTS = 20,
    SC_MAX_BEAM = 16,
    SC_MAX_STAGES = 16, // in any version
    SC_MAX_FACTS = 16,  // likewise
    SC_MAX_THREADS = 64,
};

typedef struct {
    char message[1024];
} sc_error;

// The files in the folder of backbones.
#define SC_CONTEXT_FILE "siglip.safetensors"
#define SC_DETECTOR_FILE "detr.safetensors"
#define SC_LOOK_FOLDER "smolvlm2" // with config.json, tokenizer.json and model.safetensors

enum { SC_CONTEXT = 1, SC_MOTION = 2, SC_OBJECTS = 4 };

// Fields that are left zero get their defaults.
typedef struct {
    const char *model; // a model's folder; without one, the engine only makes features
    // The folder that `scenecap fetch` fills; without it, features must be given. If it can be
    // written, packed weights are kept there for a faster start.
    const char *backbones;
    const char *backend; // "cuda", "cpu", or "auto" for the first of those that works
    const char *style;   // one of the model's; by default "scene", or else its first
    int threads;         // one for each core
    int beam;            // 5
    unsigned streams;    // without a model: which of SC_CONTEXT, SC_MOTION, SC_OBJECTS; all
    bool no_cudnn;       // on a GPU, saves cuDNN's memory: our own kernel does the convolutions
    bool no_graphs;      // on a GPU, launches kernels one by one
    const char *decoder; // "hmn" or "tree": refuses a model of the other
    // Of the backbones on a CPU: "int8", "float" (or "fp32", or "fp16"), or "auto" for INT8
    // wherever it is faster. A GPU has floating point only.
    const char *precision;
    // The vision-language model, for sc_ask: "off" (the default), a folder with a SmolVLM2, or
    // "auto" for the one among the backbones, if it is there and there is memory for it.
    const char *look;
    uint64_t reserved[15];
} sc_options;

typedef struct {
    const char *backend;
    char device[512];   // the instruction set or the GPU, for people
    char fallback[512]; // why "auto" chose the CPU; empty if it did not, or was not asked
    int threads;
    size_t weight_bytes;   // the networks' parameters
    size_t state_bytes;    // their inputs and outputs
    size_t scratch_bytes;  // activations, which share memory when their lifetimes allow
    size_t unshared_bytes; // what those would take if they did not
    size_t total_bytes;    // the first three: the engine's one allocation for tensors
    size_t device_bytes;   // that allocation, if it is on a GPU
    size_t host_bytes;     // that allocation or, with a GPU, the pinned buffer for copies
    const char *precision; // of the backbones: "int8" or "float"
    char look[64];         // the look's name; empty if there is none
    const char *no_look;   // why there is none, and how to get it; else NULL
    size_t look_bytes;     // what it adds to `total_bytes`
    uint64_t reserved[6];
} sc_plan;

// Rows of pixels that start with red, green and blue bytes.
typedef struct {
    const uint8_t *pixels;
    int width, height;
    int pixel_size; // 3 or 4
    size_t stride;  // bytes from one row to the next
} sc_frame;

typedef struct {
    const float *values;
    int rows, cols;
} sc_matrix;

// `context` and `motion` have a row for each keyframe, `objects` one for each object. The one row
// of `evidence` grounds a caption; without it, `objects` does, and misses whatever the detector
// was unsure of.
typedef struct {
    sc_matrix context, motion, objects, evidence;
    float aspect;      // the frames' width over their height; 0 if that is not known
    uint16_t relit;    // bit i: the motion of keyframe i is only a change of light
    bool guess_gender; // their caption may guess at gender and age
    uint64_t reserved[7];
} sc_features;

typedef struct {
    int64_t id; // the same while the object stays in view
    const char *label;
    float score;
    float box[4]; // x, y, width and height, as fractions of the frame
    uint64_t reserved[4];
} sc_object;

typedef struct {
    const char *word;
    int parent; // an index, or -1 for the root
} sc_tree_word;

typedef enum { SC_UNSURE, SC_NO, SC_YES } sc_truth;

// Later versions may add to these, up to SC_MAX_FACTS. docs/facts.md explains them.
typedef enum {
    SC_FACT_PERSON,
    SC_FACT_LYING, // a person is
    SC_FACT_ANIMAL,
    SC_FACT_VEHICLE,
    SC_FACT_PARCEL,
    SC_FACT_INDOORS,
    SC_FACT_NIGHT,
    SC_FACT_MOVING, // unsure of a picture
    SC_FACTS
} sc_fact_kind;

const char *sc_fact_name(sc_fact_kind kind); // as events have it; NULL past the last

// A fact and its evidence, each of which is 0 where there is none.
typedef struct {
    sc_truth truth;
    float score;    // the detector's; for lying, a person's width over width plus height
    float log_odds; // SigLIP's
} sc_fact;

// Only the library makes these, so they may grow at their end.
typedef struct {
    sc_fact about[SC_MAX_FACTS]; // by sc_fact_kind
    int people, most_people;     // who are surely there, and who may be
    char species[32];            // of the animal, such as "cat"; empty unless that is sure
} sc_facts;

// What it points to is valid until the engine's next caption.
typedef struct {
    const char *text;     // for people
    const char *raw_text; // the decoder's words
    float log_probability;
    double start, end; // the times of the window's first and last keyframes
    int object_count;
    sc_object objects[SC_MAX_OBJECTS];
    float confidence; // 0 to 1 (see docs/grounding.md), or -1 from a model that is not calibrated
    // From the tree decoder only; else NULL and 0.
    const char *brief;        // the root with its subject and object: "woman opening door"
    const sc_tree_word *tree; // in the sentence's order
    int tree_size;
    double detection_time; // of a live source: that of the keyframe which `objects` is from
    const sc_facts *facts;
    uint64_t reserved[15];
} sc_caption;

typedef struct sc_engine sc_engine;

sc_engine *sc_engine_open(const sc_options *options, sc_error *error);
void sc_engine_close(sc_engine *engine);
const sc_plan *sc_engine_plan(const sc_engine *engine);

// Whether its GPU has failed, as opposed to one input. Only a new process can use that GPU again.
bool sc_engine_is_broken(sc_engine *engine);

typedef enum {
    SC_CONTEXT_STAGE,
    SC_OBJECTS_STAGE,
    SC_HEAD_STAGE,
    SC_LOOK_STAGE,
    SC_STAGES
} sc_stage;

// How often each stage has run since the engine was opened, and for how long in all.
typedef struct {
    int64_t runs[SC_MAX_STAGES];
    double seconds[SC_MAX_STAGES];
} sc_effort;

sc_effort sc_engine_effort(const sc_engine *engine);

// The operations of one program that are alike in kind and shape. Fields may be added at the end.
typedef struct {
    const char *program, *operation, *precision; // such as "context", "linear" and "int8"
    int rows, cols, depth; // of the output, and the multiply-adds in each value of a product, or 0
    int count;
    double seconds;     // for all of them, by each one's median
    double peak_gflops; // what a CPU's floating-point units could do meanwhile; 0 for a GPU
} sc_timing;

// Times each operation `rounds` times, on the inputs that it last had. Calls `report` for one
// program after another, with the slowest operations first. Unlike other calls, it allocates.
bool sc_profile_engine(sc_engine *engine, int rounds,
                       void (*report)(void *context, const sc_timing *timing), void *context,
                       sc_error *error);

// For timing that stage alone: runs the detector on a frame, and discards what it finds.
bool sc_benchmark_detector(sc_engine *engine, const sc_frame *frame, sc_error *error);

// The plan that sc_engine_open would make, without allocating it or reading any weights.
bool sc_plan_engine(sc_plan *plan, const sc_options *options, sc_error *error);

// The same, and also reads every file of weights through, to find damage.
bool sc_verify_engine(sc_plan *plan, const sc_options *options, sc_error *error);

// Fails if a folder of backbones holds damaged packed weights, which a start would make again.
bool sc_verify_packed(const char *backbones, sc_error *error);

// What an engine's features are made with, to be stored beside them: a key and a value for each
// index from 0, until it returns false. A value is empty if the engine lacks that backbone.
bool sc_feature_origin(const sc_engine *engine, int index, const char **key, const char **value);

// Fails if the engine's model was trained on features that had another value for this key.
bool sc_check_origin(const sc_engine *engine, const char *key, const char *value, sc_error *error);

bool sc_caption_features(sc_engine *engine, sc_caption *caption, const sc_features *features,
                         sc_error *error);

// What the engine has seen of one file or camera.
typedef struct sc_window sc_window;

sc_window *sc_window_open(sc_engine *engine, sc_error *error);
void sc_window_close(sc_window *window);
void sc_window_clear(sc_window *window);

// Adds a keyframe of a whole clip, and looks for objects in it if `detect`. `earlier` is the frame
// a third of a second before it, or NULL. A full window drops its oldest keyframe or detection.
bool sc_window_add(sc_window *window, const sc_frame *now, const sc_frame *earlier, double time,
                   bool detect, sc_error *error);

// Adds a keyframe of a live source. The window keeps five seconds, detects once a second, and
// starts again when the scene changes or a person comes or goes. Between detections, a picture that
// moves but stays much the same keeps its last context.
bool sc_window_follow(sc_window *window, const sc_frame *now, const sc_frame *earlier, double time,
                      sc_error *error);

enum { SC_MAX_ZONES = 16 };

// What a window takes no notice of. Sizes are fractions of the frame.
typedef struct {
    int zone_count;
    float zones[SC_MAX_ZONES][4]; // as boxes: an object that lies four fifths in one is left out
    float least_size[2];          // so is one that is under both this width and this height
    uint64_t reserved[8];
} sc_ignored;

void sc_window_ignore(sc_window *window, const sc_ignored *ignored);

// Whether its captions may guess at gender and age, in a style that otherwise does not.
void sc_window_guess_gender(sc_window *window, bool may_guess);

// Valid until the window changes. A stream that the engine does not make has no columns.
sc_features sc_window_features(sc_window *window);

// The caption's objects are those of the whole clip, or of a live source's latest detection.
bool sc_window_caption(sc_window *window, sc_caption *caption, sc_error *error);

// The test for an unchanged picture, which runs no network. A monitor makes it by itself. A source
// that makes it first can spare itself the conversion of frames that nobody needs.
typedef struct sc_change sc_change;

sc_change *sc_change_open(void); // NULL if there is not enough memory
void sc_change_close(sc_change *change);

// One component of a frame, of YUV or RGB.
typedef struct {
    const uint8_t *bytes;
    int width, height;
    size_t step, stride; // from one pixel to the next, and from one row
} sc_plane;

// A part that is not judged, in fractions of the frame.
typedef struct {
    float x, y, width, height;
} sc_mask;

typedef struct {
    bool unchanged;       // the frame can be passed over
    uint64_t fingerprint; // stays the same while the picture is frozen
    bool is_recheck;      // it has not changed, but is due to be examined again; that can wait
    uint64_t reserved[1];
} sc_verdict;

sc_verdict sc_change_judge_frame(sc_change *change, const sc_frame *frame, const sc_mask *masks,
                                 int mask_count, double time);
sc_verdict sc_change_judge_planes(sc_change *change, const sc_plane planes[3], const sc_mask *masks,
                                  int mask_count, double time);

// Later versions may add to both of these.
typedef enum {
    SC_STATE_STARTING,
    SC_STATE_OK,
    SC_STATE_DARK,
    SC_STATE_COVERED,
    SC_STATE_FROZEN,
    SC_STATE_NO_SIGNAL,
    SC_STATE_PAUSED,
} sc_state;
typedef enum {
    SC_KIND_SCENE,
    SC_KIND_ARRIVAL,
    SC_KIND_DEPARTURE,
    SC_KIND_CAMERA,
    SC_KIND_FLOOR,
    SC_KIND_UP,
    SC_KIND_UNSEEN,
    SC_KIND_ANIMAL,
    SC_KIND_VEHICLE,
    SC_KIND_PARCEL,
    SC_KIND_WATCH,
} sc_kind;

// Each gives NULL for a value past the last.
const char *sc_state_name(sc_state state);     // as events have it: "no_signal"
const char *sc_state_sentence(sc_state state); // as a change to it is announced
const char *sc_kind_name(sc_kind kind);

typedef struct {
    sc_kind kind;
    const char *text;
    bool is_urgent; // it should interrupt whatever is being said
    // These are NULL or 0 where they do not apply.
    const char *change; // of a vehicle, "stopped" or "gone"; of a parcel, "left" or "taken"
    int64_t track;      // the `id` of the object that it is about
    const char *zone;   // the name of the zone where it happened
    const char *watch;  // the id of the watch
    uint64_t reserved[4];
} sc_announcement;

// The last two are in bytes. A zone's name has the limit of an id.
enum { SC_MAX_WATCHES = 16, SC_MAX_ID = 64, SC_MAX_SAYING = 400 };

typedef struct {
    const char *id;
    sc_truth truth; // unsure until it has been answered, and while it cannot be
    uint64_t reserved[4];
} sc_watch_state;

// What became of one keyframe. Only the library makes these, so they may grow at their end.
typedef struct {
    double time;
    sc_state state;
    bool state_changed;
    const sc_caption *caption; // NULL unless both the state and this picture are fine
    bool unchanged;            // the caption is the last one again, with later times
    const char *sentence;      // for a listener who asks now: of the picture, or else of the state
    const char *description;   // the last announcement of the scene, while it holds; else NULL
    int people;                // as announced; -1 while that is unknown
    int announcement_count;
    const sc_announcement *announcements;
    bool wants_look;     // an announcement or a watch waits for sc_monitor_look
    bool look_is_urgent; // an alert does, so it should come before any other look
    // Whether there is one, for sensors. Each is unsure while the camera sees nothing.
    sc_truth on_floor, animal, vehicle, parcel; // the vehicle is one that is parked
    int watch_count;
    const sc_watch_state *watches;
} sc_result;

// A named part of the picture. Something is in it if the foot of its box is.
typedef struct {
    const char *name; // as it is said: "porch", "kitchen", or with its own "by the shed"
    float box[4];
    bool only; // if any zone has this, nothing outside such zones is announced
    uint64_t reserved[4];
} sc_zone;

// A yes-or-no question, which is announced when its answer turns to yes.
typedef struct {
    const char *id, *question;
    const char *say; // NULL for the question and its answer
    uint64_t reserved[4];
} sc_watch;

// docs/listening.md and docs/cameras.md explain these. Fields that are left zero get their
// defaults.
typedef struct {
    double pace;       // 5; below 0 for none
    float hedge_below; // 0.6; below 0 for never
    bool guess_gender;
    const char *const *blocked_words; // in lower case; the list ends with NULL, and is copied
    sc_ignored ignored;
    bool keeps_unchanged; // caption every keyframe anew
    unsigned quiet;       // 1 << kind, for each that is not to be announced; never SC_KIND_CAMERA
    const sc_zone *zones; // up to SC_MAX_ZONES; they are copied, as are the watches
    const sc_watch *watches;
    int zone_count, watch_count;
    uint64_t reserved[13];
} sc_monitor_options;

typedef struct sc_monitor sc_monitor;

// `options` may be NULL for the defaults, and `engine` until the first keyframe.
sc_monitor *sc_monitor_open(sc_engine *engine, const sc_monitor_options *options, sc_error *error);
void sc_monitor_close(sc_monitor *monitor); // before its engine
bool sc_monitor_configure(sc_monitor *monitor, const sc_monitor_options *options, sc_error *error);

// Moves to another engine, or with NULL to none. It remembers what listeners have been told.
bool sc_monitor_use(sc_monitor *monitor, sc_engine *engine, sc_error *error);

// Takes a live source's next keyframe; give it three a second, or as many as there are. `earlier`
// is as for sc_window_add, and `time` is in seconds from any start. Parts that are painted an even
// (128, 128, 128) are taken for masks. The result lasts until the monitor's next call. A failure
// costs only this keyframe, unless sc_engine_is_broken.
const sc_result *sc_monitor_step(sc_monitor *monitor, const sc_frame *now, const sc_frame *earlier,
                                 double time, sc_error *error);

// The same, with the source's own verdict. If that is `unchanged`, the frames may be the last ones.
const sc_result *sc_monitor_step_judged(sc_monitor *monitor, const sc_frame *now,
                                        const sc_frame *earlier, sc_verdict verdict, double time,
                                        sc_error *error);

enum { SC_LOOK_SECONDS = 4 }; // for which an announcement waits

// Has the look do what a result with `wants_look` waits for, with the source's newest frame: check
// an alert, describe the scene, or ask the watches. Call it again while its own result wants
// another. `pause` is as in sc_question, and may be NULL. The result has no caption. It is NULL
// only if `pause` has cancelled the look, which is then still wanted.
//
// If a description fails, or the facts have changed meanwhile, the glance's sentence stands in. So
// it does when a keyframe comes SC_LOOK_SECONDS late, and in a call without a frame, which may be
// made in any look's pause.
const sc_result *sc_monitor_look(sc_monitor *monitor, const sc_frame *frame,
                                 bool (*pause)(void *user), void *user, sc_error *error);

// Tells it why keyframes have stopped: SC_STATE_NO_SIGNAL, SC_STATE_PAUSED, or SC_STATE_STARTING,
// which is not announced. The next keyframe ends that state. It needs no engine.
const sc_result *sc_monitor_interrupt(sc_monitor *monitor, sc_state state, double time);

// A copy that owns all that it points to, for another thread. NULL if there is not enough memory.
sc_result *sc_result_copy(const sc_result *result);
void sc_result_free(sc_result *copy);

enum { SC_MAX_QUESTION = 400 }; // bytes of UTF-8

typedef enum { SC_BY_USER, SC_BY_ASSISTANT, SC_BY_SYSTEM } sc_speaker;

// Something that was said before a question.
typedef struct {
    sc_speaker speaker;
    const char *text;
    uint64_t reserved[2];
} sc_turn;

// A look takes about ten times as long as a keyframe. Fields that are left zero are not used.
typedef struct {
    const char *text; // NULL asks for a description
    bool high_detail; // also look at tiles of the frame, for small things and print
    // What the glance has seen of the frame's source: a live one's monitor, or else a file's
    // window. A monitor's options bind the answer, and if its state is a fault, that is the answer.
    // With both, the window is what was seen, and the monitor only gives its options.
    sc_monitor *monitor;
    sc_window *window;
    // Called between slices of the work, each a fraction of a keyframe's. It may use the engine
    // for anything but another look, and returns false to cancel this one. It must cancel if it
    // has closed or configured that monitor or window.
    bool (*pause)(void *user);
    void *user;
    // The conversation so far, oldest first, so that "it" can mean something. It has no say in the
    // facts, or in a description.
    const sc_turn *turns;
    int turn_count;
    uint64_t reserved[14];
} sc_question;

// Its text is valid until the engine's next look.
typedef struct {
    const char *text;
    bool is_yes_or_no; // the question was, and `truth` is its answer
    sc_truth truth;
    const sc_facts *facts; // the glance's, joined with the look's; NULL if it did not look
    float margin;     // the log-odds of yes, as the look has them; infinite if the facts decided
    bool was_cut_off; // sc_converse reached its limit before the model had finished
    uint64_t reserved[14];
} sc_answer;

// Fails if the text is empty, too long or not UTF-8, as sc_ask would. It needs no engine.
bool sc_check_question(const char *text, sc_error *error);

// The same, and also if it is not a question that yes or no answers, as a watch's must be.
bool sc_check_watch(const char *question, sc_error *error);

// Has the look answer a question about a frame, whose pixels must stay as they are until it
// returns. It allocates nothing. A look that is cancelled fails.
bool sc_ask(sc_engine *engine, sc_answer *answer, const sc_frame *frame,
            const sc_question *question, sc_error *error);

// The same without a question, for one sentence about the frame.
bool sc_describe(sc_engine *engine, sc_answer *answer, const sc_frame *frame, sc_error *error);

// Has the look's model reply to text alone, which may be longer than SC_MAX_QUESTION. There are no
// facts to hold the reply to: only a monitor's blocked words bind it.
bool sc_converse(sc_engine *engine, sc_answer *answer, const sc_question *question,
                 sc_error *error);

// Fails if a question and its turns are too long for the look, as sc_ask and sc_converse would.
bool sc_check_turns(sc_engine *engine, const sc_question *question, sc_error *error);

// In seconds: from pixels to image tokens, a prompt of 80 tokens, and each of 20 further tokens.
typedef struct {
    double picture, prompt, token;
    uint64_t reserved[8];
} sc_look_times;

bool sc_benchmark_look(sc_engine *engine, sc_look_times *times, const sc_frame *frame,
                       sc_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
