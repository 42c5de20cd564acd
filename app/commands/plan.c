// scenecap plan: the engine's memory budget, worked out from the files' headers alone.
#include "app/commands/commands.h"

static double megabytes(size_t bytes) {
    return (double)bytes / 1e6;
}

static void print_table(const sc_plan *plan) {
    printf("Backend  %s (%s), %s, %d thread%s\n", plan->backend, plan->device, plan->precision,
           plan->threads, plan->threads == 1 ? "" : "s");
    g_autofree char *look = sc_printable(plan->look);
    if (plan->no_look)
        printf("Look     none: %s\n\n", plan->no_look);
    else
        printf("Look     %s, which takes %.1f MB of the total\n\n", look,
               megabytes(plan->look_bytes));
    printf("Weights  %7.1f MB\n", megabytes(plan->weight_bytes));
    printf("State    %7.1f MB  the networks' inputs and outputs, and what they keep\n",
           megabytes(plan->state_bytes));
    printf("Scratch  %7.1f MB  shared by activations of %.1f MB in all\n",
           megabytes(plan->scratch_bytes), megabytes(plan->unshared_bytes));
    printf("Total    %7.1f MB  allocated once, at start-up\n", megabytes(plan->total_bytes));
    printf("\nHost     %7.1f MB%s\n", megabytes(plan->host_bytes),
           plan->device_bytes ? "  pinned, for copies" : "");
    printf("Device   %7.1f MB%s\n", megabytes(plan->device_bytes),
           plan->device_bytes ? "  without what the driver and cuDNN take for themselves" : "");
}

int sc_plan_command(char **arguments) {
    gboolean json = false;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object", NULL},
        {0},
    };
    sc_usage usage = {NULL, "Show the memory that the engine would take, without taking it.",
                      entries, SC_WHOLE_ENGINE};
    g_auto(sc_arguments) parsed = {0};
    if (!sc_parse(&parsed, arguments, &usage))
        return SC_USAGE;
    g_autoptr(sc_config) config = sc_read_settings(&parsed);
    if (!config)
        return SC_BAD_CONFIG;
    sc_options options = sc_config_engine(config, parsed.backbones);
    sc_plan plan;
    sc_error error;
    if (!sc_plan_engine(&plan, &options, &error))
        return sc_complain("%s", error.message);
    sc_mention_fallback(&plan);
    if (!json) {
        print_table(&plan);
        return SC_SUCCESS;
    }
    g_autoptr(cJSON) report = cJSON_CreateObject();
    cJSON_AddStringToObject(report, "backend", plan.backend);
    cJSON_AddStringToObject(report, "processor", plan.device);
    cJSON_AddStringToObject(report, "precision", plan.precision);
    cJSON_AddNumberToObject(report, "threads", plan.threads);
    cJSON_AddNumberToObject(report, "weight_bytes", (double)plan.weight_bytes);
    cJSON_AddNumberToObject(report, "state_bytes", (double)plan.state_bytes);
    cJSON_AddNumberToObject(report, "scratch_bytes", (double)plan.scratch_bytes);
    cJSON_AddNumberToObject(report, "total_bytes", (double)plan.total_bytes);
    cJSON_AddNumberToObject(report, "host_bytes", (double)plan.host_bytes);
    cJSON_AddNumberToObject(report, "device_bytes", (double)plan.device_bytes);
    cJSON_AddItemToObject(report, "look",
                          plan.no_look ? cJSON_CreateNull() : cJSON_CreateString(plan.look));
    cJSON_AddNumberToObject(report, "look_bytes", (double)plan.look_bytes);
    if (plan.no_look)
        cJSON_AddStringToObject(report, "no_look", plan.no_look);
    return sc_print_json(report) ? SC_SUCCESS : SC_FAILURE;
}
