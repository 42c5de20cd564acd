// The engine's pure parts: half precision, the planner, beam search, the object tracker, and the
// cadence of the networks.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "engine/caption/search.h"
#include "engine/graph/planner.h"
#include "engine/scene/cadence.h"
#include "kernels/half.h"
#include "kernels/host.h"

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define ASSERT_NEAR(a, b) assert_true(fabs((double)(a) - (b)) < 1e-5)

static uint16_t narrowed(float x) {
    uint16_t half;
    sc_narrow(&half, &x, 1);
    return half;
}

TEST(every_half_survives_and_ties_round_to_even) {
    for (uint16_t half = 0; half < 0x7bff; half++) {
        float x[2];
        sc_widen(x, (uint16_t[]){half, half + 1}, 2);
        int exponent = half >> 10, fraction = half & 0x3ff;
        assert_true(x[0] ==
                    ldexpf((float)(fraction + (exponent ? 1024 : 0)), sc_max(exponent, 1) - 25));
        assert_int_equal(narrowed(-x[0]), half | 0x8000);
        assert_int_equal(narrowed((x[0] + x[1]) / 2), half + half % 2);
    }
    float special[2];
    sc_widen(special, (uint16_t[]){narrowed(65520), narrowed(NAN)}, 2);
    assert_true(isinf(special[0]) && isnan(special[1]));
    assert_false(sc_all_within(special + 1, 1, INFINITY));
}

TEST(buffers_alive_together_never_overlap) {
    enum { COUNT = 300 };
    sc_buffer buffers[COUNT], *order[COUNT];
    size_t unshared = 0;
    for (int i = 0; i < COUNT; i++) {
        int first = i * 37 % 200;
        buffers[i] = (sc_buffer){(size_t)64 * (1 + i * 7919 % 50), first, first + i * 13 % 11, 0};
        order[i] = &buffers[i];
        unshared += buffers[i].size;
    }
    size_t total = sc_plan_buffers(order, COUNT);
    assert_true(total < unshared / 10);
    for (const sc_buffer *a = buffers; a < buffers + COUNT; a++) {
        assert_true(a->offset + a->size <= total);
        for (const sc_buffer *b = buffers; b < a; b++)
            assert_true(a->last < b->first || b->last < a->first ||
                        a->offset + a->size <= b->offset || b->offset + b->size <= a->offset);
    }
}

// A decoder whose next word depends on the last alone. Greedy search takes A and then B (0.6 * 0.4
// * 0.9); B alone is likelier (0.4 * 0.9), but less so for each step.
enum { A = 3, B, WORDS };
static const float NEXT[WORDS][WORDS] = {
    [SC_START_WORD] = {[A] = 0.6f, [B] = 0.4f},
    [A] = {[SC_END_WORD] = 0.25f, [A] = 0.35f, [B] = 0.4f},
    [B] = {[SC_END_WORD] = 0.9f, [A] = 0.1f},
};

static bool chain(void *decoder, sc_choice *choices, const int32_t *parents, const int32_t *words,
                  const float *mask, sc_error *error) {
    (void)parents, (void)error;
    int beam = ((const sc_search *)decoder)->beam, each = sc_min(beam, WORDS);
    for (size_t i = 0; i < (size_t)beam; i++)
        for (int word = 0; word < WORDS; word++)
            sc_offer_choice(
                choices + i * each, sc_min(word, each), each,
                (sc_choice){logf(NEXT[words[i]][word] + 1e-20f) + mask[i * WORDS + word], word});
    return true;
}

static void forbid_first(const void *word, float *mask, const sc_sentence *so_far) {
    mask[*(const int *)word] = so_far->length == 0 ? SC_FORBIDDEN : 0;
}

static sc_sentence search_with(int beam, int max_words, float length_penalty, int not_first) {
    float mask[SC_MAX_BEAM * WORDS];
    sc_search search = {chain, &search, forbid_first,  &not_first, mask,
                        beam,  WORDS,   SC_START_WORD, max_words,  length_penalty};
    sc_sentence best;
    sc_error error;
    assert_true(sc_beam_search(&best, &search, &error));
    return best;
}

TEST(a_beam_finds_what_greedy_search_misses) {
    ASSERT_NEAR(search_with(1, 9, 0, SC_UNKNOWN_WORD).log_probability, log(0.6 * 0.4 * 0.9));
    for (int beam = 2; beam <= SC_MAX_BEAM; beam++) { // also with more beams than words
        sc_sentence best = search_with(beam, 9, 0, SC_UNKNOWN_WORD);
        assert_true(best.length == 1 && best.words[0] == B);
        ASSERT_NEAR(best.log_probability, log(0.4 * 0.9));
    }
}

TEST(search_obeys_the_mask_the_limit_and_the_length_penalty) {
    assert_int_equal(search_with(3, 9, 0, B).words[0], A);
    ASSERT_NEAR(search_with(3, 1, 0, SC_UNKNOWN_WORD).log_probability, log(0.6));
    assert_int_equal(search_with(3, 3, 1.5f, SC_UNKNOWN_WORD).length, 2);
}

enum { STATE = 2, CLASSES = 3, DOG = 2, MANY = 30 };

typedef struct {
    int class;
    float logit, looks, x; // `looks` is the angle of its state
} seen;

static void detect(sc_tracker *tracker, double time, const seen *things, int count) {
    float states[MANY][STATE], logits[MANY][CLASSES + 1], boxes[MANY][4];
    for (int i = 0; i < count; i++) {
        memcpy(states[i], (float[]){cosf(things[i].looks), sinf(things[i].looks)}, sizeof *states);
        memcpy(logits[i], (float[]){-99, -99, -99, 0}, sizeof *logits);
        memcpy(boxes[i], (float[]){things[i].x, 0.5f, 0.2f, 0.4f}, sizeof *boxes);
        logits[i][things[i].class] = things[i].logit;
    }
    sc_tracker_add(tracker, &(sc_queries){*states, *logits, *boxes, count, STATE, CLASSES}, NULL,
                   time);
}

static int open_tracker(void **state) {
    return !(*state = sc_tracker_open(&(sc_queries){.state_width = STATE, .classes = CLASSES}));
}

static int close_tracker(void **state) {
    sc_tracker_close(*state);
    return 0;
}

TEST(one_object_in_five_detections_is_one_cluster) {
    for (int i = 0; i < 5; i++) // it crosses the frame, and turns
        detect(*state, i, &(seen){SC_PERSON, 3, 0.3f * (float)(i - 2), 0.2f + 0.15f * (float)i}, 1);
    const sc_detection *best;
    sc_matrix clusters = sc_tracker_cluster(*state, 0, &best);
    assert_int_equal(clusters.rows, 1);
    assert_string_equal(best->sightings[0].object.label, "person");
    const double mean[] = {
        (1 + 2 * cos(0.3) + 2 * cos(0.6)) / 5, 0, 0, 1, 0, 1 / (1 + exp(-3)), 0.4, 0.3, 0.2, 0.4};
    assert_int_equal(clusters.cols, sizeof mean / sizeof *mean);
    for (int i = 0; i < clusters.cols; i++)
        ASSERT_NEAR(clusters.values[i], mean[i]);
}

TEST(objects_that_differ_stay_apart_and_keep_their_ids) {
    detect(*state, 0, (seen[]){{SC_PERSON, 4, 0, 0.2f}, {SC_PERSON, 3, 0, 0.8f}}, 2); // twins
    detect(*state, 1, (seen[]){{DOG, 2, 0, 0.2f}, {SC_PERSON, 1, 2, 0.5f}, {DOG, -1, 0, 0.5f}}, 3);
    detect(*state, 2, (seen[]){{SC_PERSON, 4, 0, 0.8f}, {SC_PERSON, 3, 0, 0.2f}}, 2);
    const sc_detection *latest = sc_tracker_latest(*state), *best;
    assert_int_equal(latest->sightings[0].object.id, 2);
    assert_int_equal(latest->sightings[1].object.id, 1);
    assert_int_equal(sc_tracker_cluster(*state, 0, &best).rows, 4); // the doubtful dog is no object
    assert_int_equal(sc_tracker_cluster(*state, 2, &best).rows, 2); // a window that began again
    detect(*state, 3, &(seen){DOG, 2, 0, 0.2f}, 1);
    assert_int_equal(sc_tracker_latest(*state)->sightings[0].object.id, 3); // from before that
}

TEST(people_arrive_when_sure_and_leave_when_unseen) {
    const struct {
        float logit;
        int present, arrived, left;
    } steps[] = {{1, 0, 0, 0}, {3, 1, 1, 0}, {0.2f, 1, 0, 0}, {3, 1, 0, 0}, {-1, 0, 0, 1}};
    for (int i = 0; i < 5; i++) {
        detect(*state, i, &(seen){SC_PERSON, steps[i].logit, 0, 0.5f}, 1);
        const sc_people *people = sc_tracker_people(*state);
        assert_int_equal(people->present, steps[i].present);
        assert_int_equal(people->arrived, steps[i].arrived);
        assert_int_equal(people->left, steps[i].left);
    }
}

TEST(a_crowd_keeps_its_surest_members) {
    seen crowd[MANY];
    for (int i = 0; i < MANY; i++)
        crowd[i] = (seen){SC_PERSON, 0.1f * (float)(i + 1), 0, 0.5f};
    for (int time = 0; time < 2 * SC_MAX_DETECTIONS; time++)
        detect(*state, time, crowd, MANY);
    const sc_detection *best;
    assert_int_equal(sc_tracker_cluster(*state, 0, &best).rows, SC_MAX_OBJECTS);
    ASSERT_NEAR(best->sightings[0].object.score, 1 / (1 + exp(-3)));
}

// Returns how many of these keyframes are searched, when each search finds the same.
static int count_detections(sc_cadence *cadence, int first, int end, sc_people found) {
    int count = 0;
    for (int i = first; i < end; i++)
        if (sc_is_detection_due(cadence, found.time = i / 3.0)) {
            sc_note_detection(cadence, &found);
            count++;
        }
    return count;
}

TEST(doubt_doubles_the_detections_but_not_for_ever) {
    sc_cadence cadence = sc_start_cadence();
    sc_people nobody = {0}, doubtful = {.has_doubt = true}, visitor = {.arrived = 1};
    assert_int_equal(count_detections(&cadence, 0, 30, nobody), 10);
    assert_int_equal(count_detections(&cadence, 30, 39, doubtful), 6);
    count_detections(&cadence, 39, 48, doubtful);
    assert_int_equal(count_detections(&cadence, 48, 78, doubtful), 10);
    assert_int_equal(count_detections(&cadence, 300, 303, visitor), 2); // after a still spell
    assert_int_equal(count_detections(&cadence, 303, 306, nobody), 1);
}

TEST(a_context_is_kept_only_while_the_picture_is_steady) {
    sc_cadence cadence = sc_start_cadence();
    assert_false(sc_may_keep_context(&cadence, 0));
    sc_note_context(&cadence, 0.99f, 0.2f); // leaves in the wind
    assert_true(sc_may_keep_context(&cadence, 0.25f));
    assert_false(sc_may_keep_context(&cadence, 0.4f));
    sc_note_context(&cadence, 0.99f, 0); // an empty room, and then a walker
    assert_false(sc_may_keep_context(&cadence, 0.06f));
    sc_note_context(&cadence, 0.9f, 0.2f);
    assert_false(sc_may_keep_context(&cadence, 0.01f));
}

#define TRACKING(test) cmocka_unit_test_setup_teardown(test, open_tracker, close_tracker)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_survives_and_ties_round_to_even),
        cmocka_unit_test(buffers_alive_together_never_overlap),
        cmocka_unit_test(a_beam_finds_what_greedy_search_misses),
        cmocka_unit_test(search_obeys_the_mask_the_limit_and_the_length_penalty),
        TRACKING(one_object_in_five_detections_is_one_cluster),
        TRACKING(objects_that_differ_stay_apart_and_keep_their_ids),
        TRACKING(people_arrive_when_sure_and_leave_when_unseen),
        TRACKING(a_crowd_keeps_its_surest_members),
        cmocka_unit_test(doubt_doubles_the_detections_but_not_for_ever),
        cmocka_unit_test(a_context_is_kept_only_while_the_picture_is_steady),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
