// A monitor through scenecap.h alone:  monitor MODEL BACKBONES
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "engine/scenecap.h"

#include <cmocka.h>

enum { WIDTH = 96, HEIGHT = 64 };
static uint8_t black[HEIGHT][WIDTH][3], checks[HEIGHT][WIDTH][3];
static sc_options options = {.backend = "cpu", .threads = 1};
static sc_error error;
static sc_engine *engine;
static sc_monitor *monitor;
static int ticks;

static int set_up(void **state __attribute__((unused))) {
    ticks = 0;
    engine = sc_engine_open(&options, &error);
    return !engine || !(monitor = sc_monitor_open(engine, NULL, &error));
}

static int tear_down(void **state __attribute__((unused))) {
    sc_monitor_close(monitor);
    sc_engine_close(engine);
    return 0;
}

static const sc_result *step(const void *pixels) {
    sc_frame frame = {pixels, WIDTH, HEIGHT, 3, sizeof *black};
    return sc_monitor_step(monitor, &frame, NULL, ticks++ / 3.0, &error);
}

static void assert_announces(const sc_result *result, sc_state state) {
    assert_true(result->state == state && result->state_changed);
    assert_true(result->announcement_count >= 1 && result->announcements->is_urgent);
    assert_string_equal(sc_kind_name(result->announcements->kind), "camera");
    assert_string_equal(result->announcements->text, sc_state_sentence(state));
}

#define TEST(name) static void name(void **state __attribute__((unused)))

TEST(a_still_picture_is_described_once_and_then_costs_nothing) {
    int scenes = 0, repeats = 0;
    for (int i = 0; i < 30; i++) {
        int64_t runs = sc_engine_effort(engine).runs[SC_CONTEXT_STAGE];
        const sc_result *result = step(checks);
        assert_true(result->caption && result->caption->end == result->time);
        assert_int_equal(result->state_changed, i == 0);
        assert_int_equal(sc_engine_effort(engine).runs[SC_CONTEXT_STAGE] - runs,
                         !result->unchanged);
        scenes += result->announcement_count;
        repeats += result->unchanged;
    }
    assert_true(scenes == 1 && repeats > 20);
}

static int count_contexts(sc_window *window, const void *pixels, const void *before, int frames) {
    sc_frame now = {pixels, WIDTH, HEIGHT, 3, sizeof *black}, earlier = now;
    earlier.pixels = before;
    int64_t runs = sc_engine_effort(engine).runs[SC_CONTEXT_STAGE];
    while (frames--)
        assert_true(
            sc_window_follow(window, &now, before ? &earlier : NULL, ticks++ / 3.0, &error));
    return (int)(sc_engine_effort(engine).runs[SC_CONTEXT_STAGE] - runs);
}

TEST(a_steady_picture_keeps_its_context_until_it_moves_or_is_searched) {
    sc_window *window = sc_window_open(engine, &error);
    count_contexts(window, checks, checks, 30);
    assert_int_equal(count_contexts(window, checks, checks, 10), 4);
    assert_int_equal(count_contexts(window, black, checks, 1), 1);
    assert_int_equal(count_contexts(window, black, NULL, 6), 6); // its motion is unknown
    sc_window_close(window);
}

TEST(darkness_must_last_to_be_a_fault) {
    step(checks);
    for (int i = 0; i < 3; i++) {
        const sc_result *result = step(black);
        assert_true(result->state == SC_STATE_OK && !result->caption);
    }
    const sc_result *result = step(black);
    assert_announces(result, SC_STATE_DARK);
    assert_string_equal(result->sentence, "It is too dark to see.");
    assert_int_equal(result->people, -1);
}

TEST(a_bad_keyframe_costs_only_itself) {
    step(checks);
    assert_null(step(NULL));
    assert_non_null(strstr(error.message, "pixels"));
    sc_frame frame = {checks[0][0], WIDTH, HEIGHT, 3, sizeof *checks};
    assert_null(sc_monitor_step(monitor, &frame, NULL, NAN, &error));
    assert_non_null(strstr(error.message, "time"));
    const sc_result *result = step(checks);
    assert_true(result->caption && !result->state_changed);
}

TEST(a_fault_is_remembered_across_engines_and_a_copy_outlasts_them) {
    const sc_result *first = step(checks);
    sc_result *copy = sc_result_copy(first);
    char text[256];
    strcpy(text, first->caption->text); // NOLINT: the small model's sentences are short
    assert_true(sc_monitor_use(monitor, NULL, &error));
    sc_engine_close(engine);
    assert_null(step(checks));
    assert_announces(sc_monitor_interrupt(monitor, SC_STATE_NO_SIGNAL, 1), SC_STATE_NO_SIGNAL);
    assert_int_equal(sc_monitor_interrupt(monitor, SC_STATE_NO_SIGNAL, 1)->announcement_count, 0);
    engine = sc_engine_open(&options, &error);
    assert_true(sc_monitor_use(monitor, engine, &error));
    assert_announces(step(checks), SC_STATE_OK);
    assert_string_equal(copy->caption->text, text);
    assert_string_equal(copy->sentence, text);
    sc_result_free(copy);
}

TEST(a_newly_blocked_word_is_not_said_again) {
    const sc_result *result = NULL;
    for (int i = 0; i < 12; i++)
        result = step(checks);
    assert_non_null(result->description);
    const char *blocked[] = {result->caption->raw_text, NULL};
    sc_monitor_options settings = {.blocked_words = blocked};
    assert_true(sc_monitor_configure(monitor, &settings, &error));
    result = step(checks);
    assert_null(result->description);
    assert_string_equal(result->sentence, "There is no description of this picture.");
}

TEST(a_source_that_returns_with_a_new_clock_is_said_to_work_again) {
    ticks = 30;
    step(checks);
    sc_monitor_interrupt(monitor, SC_STATE_NO_SIGNAL, 11);
    ticks = 0;
    assert_announces(step(checks), SC_STATE_OK);
}

TEST(a_verdict_without_a_fingerprint_is_no_frozen_picture) {
    sc_frame frame = {checks[0][0], WIDTH, HEIGHT, 3, sizeof *checks};
    assert_true(sc_monitor_configure(monitor, NULL, &error));
    for (int time = 0; time < 100; time += 20) {
        const sc_result *result =
            sc_monitor_step_judged(monitor, &frame, NULL, (sc_verdict){0}, time, &error);
        assert_int_equal(result->state, SC_STATE_OK);
    }
}

TEST(a_recheck_is_told_from_a_change) {
    sc_change *change = sc_change_open();
    sc_frame still = {checks[0][0], WIDTH, HEIGHT, 3, sizeof *checks}, other = still;
    other.pixels = black[0][0];
    for (int i = 0; i <= 6; i++) { // a second recheck is due when the picture changes
        sc_verdict verdict =
            sc_change_judge_frame(change, i < 6 ? &still : &other, NULL, 0, i / 3.0);
        assert_int_equal(verdict.unchanged, i % 3 != 0);
        assert_int_equal(verdict.is_recheck, i == 3);
    }
    sc_change_close(change);
}

#define RUN(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    options.model = argv[1];
    options.backbones = argv[2];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            memset(checks[y][x], (x / 16 + y / 16) % 2 ? 220 : 40, 3);
    const struct CMUnitTest tests[] = {
        RUN(a_still_picture_is_described_once_and_then_costs_nothing),
        RUN(a_steady_picture_keeps_its_context_until_it_moves_or_is_searched),
        RUN(darkness_must_last_to_be_a_fault),
        RUN(a_bad_keyframe_costs_only_itself),
        RUN(a_fault_is_remembered_across_engines_and_a_copy_outlasts_them),
        RUN(a_newly_blocked_word_is_not_said_again),
        RUN(a_source_that_returns_with_a_new_clock_is_said_to_work_again),
        RUN(a_verdict_without_a_fingerprint_is_no_frozen_picture),
        cmocka_unit_test(a_recheck_is_told_from_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
