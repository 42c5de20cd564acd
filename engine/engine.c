// Opening an engine: read the files, describe the networks, plan, allocate, load, and warm up.
#include "engine/engine.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/memory.h"

enum { ALL_STREAMS = SC_CONTEXT | SC_MOTION | SC_OBJECTS };

// Beside the engine: a camera's decoder, and the largest tensor while it is being packed.
static const double SPARE_MEMORY = 400e6;

static const char LOOK_IS_OFF[] = "it is switched off";
static const char LOOK_IS_MISSING[] = "it has not been downloaded; `scenecap fetch` gets it";
static const char LOOK_IS_TOO_LARGE[] = "this machine has too little free memory for it";
static const char LOOK_HAS_FAILED[] = "it could not be loaded; `scenecap doctor` says why";

static bool is_auto(const char *look) {
    return look && strcmp(look, "auto") == 0;
}

// Sets `no_look` if there is to be none.
static bool open_look(sc_engine *engine, const sc_options *options, sc_error *error) {
    const char *folder = options->look;
    char fetched[PATH_MAX];
    if (!folder || strcmp(folder, "off") == 0)
        engine->no_look = LOOK_IS_OFF;
    else if (is_auto(folder) &&
             !(options->backbones &&
               sc_join_path(fetched, options->backbones, SC_LOOK_FOLDER, error) &&
               access(folder = fetched, F_OK) == 0))
        engine->no_look = LOOK_IS_MISSING;
    if (engine->no_look)
        return true;
    sc_network **next = engine->networks;
    while (*next)
        next++;
    *next = &engine->look.network;
    return sc_open_smolvlm(&engine->look, folder, error);
}

// Everything after this treats the networks alike.
static bool open_networks(sc_engine *engine, const sc_options *options, sc_error *error) {
    const char *folder = options->backbones;
    sc_origin *origin = &engine->origin;
    sc_network **next = engine->networks;
    if (options->model) {
        *next++ = &engine->captioner.network;
        if (!sc_open_captioner(&engine->captioner, options, error))
            return false;
    }
    if (!folder)
        return true;
    engine->streams = options->model || !options->streams ? ALL_STREAMS : options->streams;
    sc_origin_set(origin, SC_BY_VERSION, SC_FEATURE_VERSION);
    if (engine->streams & (SC_CONTEXT | SC_MOTION)) {
        *next++ = &engine->context.network;
        if (!sc_open_context(&engine->context, folder, origin, error))
            return false;
    }
    if (engine->streams & SC_OBJECTS) {
        *next++ = &engine->detector.network;
        if (!sc_open_detector(&engine->detector, folder, origin, error))
            return false;
    }
    for (int i = 0; i < SC_ORIGIN_FIELDS; i++)
        if (!sc_check_origin(engine, sc_origin_keys[i], origin->fields[i], error))
            return sc_add_path(error, folder);
    return true;
}

static bool describe(sc_engine *engine, sc_error *error) {
    sc_graph *graph = engine->graph;
    for (sc_network **network = engine->networks; *network; network++) {
        if (*network == &engine->look.network && !sc_graph_loading(graph))
            sc_graph_plan(graph, &engine->plan, error); // to learn what the look adds
        if (!sc_describe_network(*network, graph, engine->int8, error))
            return false;
    }
    return true;
}

static bool plan_memory(sc_engine *engine, sc_error *error) {
    sc_plan *plan = &engine->plan;
    size_t without_look = plan->total_bytes;
    if (!sc_graph_plan(engine->graph, plan, error))
        return false;
    plan->precision = engine->int8 ? "int8" : "float";
    if ((plan->no_look = engine->no_look))
        return true;
    plan->look_bytes = plan->total_bytes - without_look;
    sc_name_smolvlm(&engine->look, plan->look, sizeof plan->look);
    return (engine->dialogue = sc_dialogue_open(&engine->look, engine->graph, error));
}

static bool allocate_queries(sc_engine *engine, sc_error *error) {
    const sc_detr *detr = engine->detector.detr;
    sc_queries *queries = &engine->queries;
    size_t count = queries->count = detr->states.rows;
    queries->state_width = detr->states.cols;
    queries->classes = detr->logits.cols - 1;
    queries->states =
        calloc(count * (detr->states.cols + detr->logits.cols + 4) + 1, sizeof(float));
    if (!queries->states)
        return SC_FAIL(error, "there is not enough memory for an engine");
    queries->logits = queries->states + count * detr->states.cols;
    queries->boxes = queries->logits + count * detr->logits.cols;
    return true;
}

static bool head_fits_backbones(const sc_engine *engine, sc_error *error) {
    const sc_head *head = &engine->captioner.head;
    int context = engine->context.siglip.feature.cols, objects = sc_object_width(&engine->queries);
    if (!engine->streams || !engine->captioner.state ||
        (head->context.cols == context && head->objects.cols == objects &&
         head->motion.cols == context + SC_MOTION_EXTRA))
        return true;
    return SC_FAIL(error,
                   "%s: it takes features that are %d, %d and %d wide, but the backbones give "
                   "%d, %d and %d; it can only caption stored features",
                   engine->captioner.network.file->path, head->context.cols, head->motion.cols,
                   head->objects.cols, context, context + SC_MOTION_EXTRA, objects);
}

static bool choose_precision(sc_engine *engine, const char *name, sc_error *error) {
    const sc_backend *backend = engine->backend;
    if (!name || strcmp(name, "auto") == 0)
        engine->int8 = backend->int8 == SC_FAST_INT8;
    else if (strcmp(name, "int8") == 0)
        engine->int8 = true;
    else if (strcmp(name, "float") != 0 && strcmp(name, "fp32") != 0 && strcmp(name, "fp16") != 0)
        return SC_FAIL(error, "the precision must be auto, int8 or float, not %.200s", name);
    return !engine->int8 || backend->int8 ||
           SC_FAIL(error,
                   "the %s backend has no INT8; choose the cpu backend, or another precision",
                   backend->name);
}

static bool plan(sc_engine *engine, const sc_options *options, sc_error *error) {
    sc_backend_options wanted = {options->backend, options->threads,
                                 options->no_cudnn || !options->backbones, options->no_graphs};
    sc_reason why;
    if (!options->model && !options->backbones && !options->look)
        return SC_FAIL(error, "an engine needs a model, backbones, or both");
    if (!(engine->backend = sc_backend_open(&wanted, &why)))
        return SC_FAIL(error, "backend %s: %s", options->backend ? options->backend : "auto",
                       why.text);
    if (!(engine->graph = sc_graph_open(engine->backend)))
        return SC_FAIL(error, "there is not enough memory for an engine");
    return choose_precision(engine, options->precision, error) &&
           open_networks(engine, options, error) && open_look(engine, options, error) &&
           describe(engine, error) && plan_memory(engine, error) &&
           allocate_queries(engine, error) && head_fits_backbones(engine, error);
}

// Runs every program once on a GPU, so that whatever it sets up on first use is set up now.
static bool warm_up(sc_engine *engine, sc_error *error) {
    // Red, green, blue and white corners give a backend something to check its kernels on.
    static const uint8_t corners[] = {255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255};
    const sc_named_program *next = sc_graph_programs(engine->graph);
    for (; next->program.count; next++) {
        if (next->program.ops->kind == SC_OP_RESIZE)
            sc_load_frame(engine->graph, next->program, &(sc_frame){corners, 2, 2, 3, 6});
        if (engine->plan.device_bytes)
            sc_run_program(engine->graph, next->program);
    }
    bool ran = sc_read_tensor(engine->graph, NULL, (sc_tensor){0}, error);
    // The description now tells of whatever the backend has had to work around.
    snprintf(engine->plan.device, sizeof engine->plan.device, "%s", engine->backend->device);
    return ran;
}

typedef enum { PLAN, VERIFY, LOAD } purpose;

static bool open_look_window(sc_engine *engine, sc_error *error) {
    return !engine->dialogue || !engine->streams || !engine->captioner.state ||
           (engine->look_window = sc_window_open(engine, error));
}

static bool load(sc_engine *engine, purpose goal, sc_error *error) {
    bool ready =
        goal != LOAD || (sc_graph_allocate(engine->graph, error) && describe(engine, error) &&
                         warm_up(engine, error) && open_look_window(engine, error));
    for (sc_network **network = engine->networks; *network; network++) {
        ready = ready && (goal != VERIFY || sc_verify_weights(*network, error));
        if ((*network)->reads_while_running)
            continue;
        sc_safetensors_close((*network)->file);
        (*network)->file = NULL;
    }
    sc_graph_finish(engine->graph);
    malloc_trim(0); // glibc would keep the memory that the weights passed through
    return ready;
}

// Sets `no_look` if it fails in a way that an engine without the look might not.
static sc_engine *try_start(const sc_options *options, purpose goal, const char **no_look,
                            sc_error *error) {
    sc_engine *engine = calloc(1, sizeof *engine);
    if (!engine) {
        sc_set_error(error, "there is not enough memory for an engine");
        return NULL;
    }
    bool is_planned = plan(engine, options, error);
    bool may_do_without = is_auto(options->look) && engine->look.network.describe;
    bool is_too_large = is_planned && may_do_without &&
                        (double)engine->plan.total_bytes + SPARE_MEMORY > sc_usable_memory();
    if (is_planned && !is_too_large && load(engine, goal, error))
        return engine;
    sc_engine_close(engine);
    if (is_too_large || (may_do_without && goal != VERIFY))
        *no_look = is_too_large ? LOOK_IS_TOO_LARGE : LOOK_HAS_FAILED;
    return NULL;
}

// With "auto", a look that is too large or at fault must not cost the captions.
static sc_engine *start(const sc_options *options, purpose goal, sc_error *error) {
    const char *no_look = NULL;
    sc_engine *engine = try_start(options, goal, &no_look, error);
    sc_options without = *options;
    without.look = "off";
    if (no_look && (engine = try_start(&without, goal, &no_look, error)))
        engine->plan.no_look = no_look;
    return engine;
}

sc_engine *sc_engine_open(const sc_options *options, sc_error *error) {
    return start(options, LOAD, error);
}

static bool take_plan(sc_plan *result, sc_engine *engine) {
    if (!engine)
        return false;
    *result = engine->plan;
    sc_engine_close(engine);
    return true;
}

bool sc_plan_engine(sc_plan *result, const sc_options *options, sc_error *error) {
    return take_plan(result, start(options, PLAN, error));
}

bool sc_verify_engine(sc_plan *result, const sc_options *options, sc_error *error) {
    return take_plan(result, start(options, VERIFY, error));
}

const sc_plan *sc_engine_plan(const sc_engine *engine) {
    return &engine->plan;
}

bool sc_feature_origin(const sc_engine *engine, int index, const char **key, const char **value) {
    if (index < 0 || index >= SC_ORIGIN_FIELDS)
        return false;
    *key = sc_origin_keys[index];
    *value = engine->origin.fields[index];
    return true;
}

bool sc_check_origin(const sc_engine *engine, const char *key, const char *value, sc_error *error) {
    const sc_origin *trained = &engine->captioner.model.origin;
    for (int i = 0; i < SC_ORIGIN_FIELDS; i++) {
        const char *wanted = trained->fields[i];
        if (strcmp(key, sc_origin_keys[i]) == 0 && *wanted && *value &&
            strncmp(wanted, value, sizeof trained->fields[i] - 1) != 0)
            return SC_FAIL(error,
                           "the model was trained with %s %s, but here it is %.200s; use a model "
                           "and features that were made for each other",
                           key, wanted, value);
    }
    return true;
}

sc_effort sc_engine_effort(const sc_engine *engine) {
    return engine->effort;
}

bool sc_engine_is_broken(sc_engine *engine) {
    return sc_wait(engine->backend);
}

void sc_engine_close(sc_engine *engine) {
    if (!engine)
        return;
    for (sc_network **network = engine->networks; *network; network++) {
        if ((*network)->close)
            (*network)->close(*network);
        sc_safetensors_close((*network)->file);
    }
    sc_window_close(engine->look_window);
    sc_dialogue_close(engine->dialogue);
    sc_graph_close(engine->graph);
    if (engine->backend)
        engine->backend->close(engine->backend);
    free(engine->queries.states);
    free(engine);
}
