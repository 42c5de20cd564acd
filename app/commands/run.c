// scenecap run: from the command line to the service's settings.
#include <malloc.h>

#include "app/base/sockets.h"
#include "app/commands/commands.h"
#include "app/service/service.h"
#include "gst/live/devices.h"

// "door=rtsp://..." has an id. An '=' further into a URL, a pipeline or a file's name makes none.
static size_t id_length(const char *source) {
    size_t length = strcspn(source, "=:/");
    return source[length] == '=' && !g_file_test(source, G_FILE_TEST_EXISTS) ? length : 0;
}

static bool add_sources(cJSON *cameras, char **sources, bool loop) {
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; sources[i]; i++) {
        if (i == SC_MAX_CAMERAS)
            return SC_MISUSED("there can be at most %d sources", SC_MAX_CAMERAS);
        size_t length = id_length(sources[i]);
        g_autofree char *id = length ? g_utf8_make_valid(sources[i], (gssize)length)
                                     : g_strdup_printf("camera%d", i + 1);
        if (!g_hash_table_add(ids, g_strdup(id)))
            return SC_MISUSED("two sources have the id \"%s\"", id);
        cJSON *camera = cJSON_CreateObject();
        cJSON_AddItemToArray(cameras, camera);
        if (length)
            cJSON_AddStringToObject(camera, "id", id);
        cJSON_AddStringToObject(camera, "source", sources[i] + (length ? length + 1 : 0));
        cJSON_AddBoolToObject(camera, "loop", loop);
    }
    return true;
}

static bool is_address(const char *address, const char *advice) {
    sc_error error;
    g_autoptr(GSocketConnectable) parsed = sc_parse_address(address, &error);
    return parsed || SC_MISUSED("%s", advice ? advice : error.message);
}

static bool add_addresses(cJSON *flags, char **addresses, const char *http) {
    cJSON *listen = addresses ? cJSON_AddArrayToObject(flags, "listen") : NULL;
    for (; addresses && *addresses; addresses++) {
        if (!is_address(*addresses, NULL))
            return false;
        cJSON_AddItemToArray(listen, cJSON_CreateString(*addresses));
    }
    if (!http)
        return true;
    g_autofree char *tcp = g_strconcat("tcp:", http, NULL);
    cJSON_AddStringToObject(cJSON_AddObjectToObject(flags, "http"), "address", http);
    return is_address(tcp, "--http takes HOST:PORT, such as localhost:8470");
}

int sc_run_command(char **arguments) {
    g_auto(GStrv) sources = NULL;
    g_auto(GStrv) addresses = NULL;
    g_auto(GStrv) watches = NULL;
    g_autofree char *http = NULL;
    gboolean loop = false, print = false;
    const GOptionEntry entries[] = {
        {"source", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sources,
         "/dev/videoN, csi://0, a URL, gst:PIPELINE or a file (the first camera)", "[ID=]URI"},
        {"listen", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &addresses,
         "unix:PATH or tcp:HOST:PORT (a socket in the runtime directory)", "ADDRESS"},
        {"http", 0, 0, SC_TEXT_OPTION, &http, "Also serve the page and the HTTP routes",
         "HOST:PORT"},
        SC_WATCH_OPTION(&watches),
        {"loop", 0, 0, G_OPTION_ARG_NONE, &loop, "Play the files of --source again and again",
         NULL},
        {"print", 0, 0, G_OPTION_ARG_NONE, &print, "Also print what `watch` would", NULL},
        {0},
    };
    sc_usage usage = {NULL,
                      "Caption cameras live, and serve the events on sockets.\n"
                      "--source and --listen may be given several times.",
                      entries, SC_WHOLE_ENGINE};
    g_auto(sc_arguments) parsed = {0};
    if (!sc_parse(&parsed, arguments, &usage))
        return SC_USAGE;
    mallopt(M_ARENA_MAX, 1); // a thread's own heap would not give back all that loading has used
    g_autoptr(cJSON) flags = sc_config_flags(&parsed);
    if (!add_addresses(flags, addresses, http) || !sc_add_watches(flags, watches))
        return SC_USAGE;
    if (!sources && !parsed.config) {
        sources = g_new0(char *, 2);
        if (!(*sources = sc_camera_find()))
            return sc_complain(
                "no camera was found; connect one, join the video group, or give a --source");
    }
    if (sources && !add_sources(cJSON_AddArrayToObject(flags, "cameras"), sources, loop))
        return SC_USAGE;
    return sc_serve(&(sc_service_options){parsed.config, flags, parsed.backbones, print});
}
