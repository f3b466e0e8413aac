/* libFuzzer target: the input as a config file, and its lines as the environment. */
#include "dispatch/report/json.h"
#include "dispatch/settings/reading.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_and_clear(struct reading *reading)
{
    const struct settings *values = &reading->values;
    assert(values->log_level <= LOG_LEVEL_DEBUG && values->offload <= OFFLOAD_NEVER);
    assert(values->objective <= OBJECTIVE_EDP && values->managed <= MANAGED_ON);
    assert(values->memory_percent > 0 && values->memory_percent <= 100);
    assert(values->tile >= 0 && values->threads >= 0 && values->threads <= 1024);
    assert(values->devices.simulated >= 0 && values->devices.simulated <= MAX_GPUS);
    assert(values->devices.count >= 0 && values->devices.count <= MAX_GPUS);
    for (int i = 0; i < values->devices.count; i++)
        assert(values->devices.cards[i] >= 0 && values->devices.cards[i] < 64);
    const char *texts[] = {values->report, values->trace, values->profile, values->cpu_blas, values->tally};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert(!texts[i] || strlen(texts[i]) > 0);
    assert(values->skip || !settings_skips(values, "dgemm"));
    settings_skips(values, "dgemm");
    reading_clear(reading);
}

static void check_json(const char *text)
{
    char *json;
    size_t size;
    FILE *out = open_memstream(&json, &size);
    json_write_string(out, text);
    fclose(out);
    for (size_t i = 1; i + 1 < size; i += json[i] == '\\' ? 2 : 1)
        assert((unsigned char)json[i] >= ' ' && json[i] != '"');
    free(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reading reading = {.values = default_settings, .files[CONFIG_USER].path = strdup("config")};
    reading_add_config(&reading, CONFIG_USER, (const char *)data, size);
    check_and_clear(&reading);

    char *text = calloc(size + 1, 1), *rest = text;
    char **environment = calloc(size + 2, sizeof *environment);
    memcpy(text, data, size);
    check_json(text);
    for (int count = 0; rest; count++)
        environment[count] = strsep(&rest, "\n");
    reading_add_environment(&reading, environment);
    check_and_clear(&reading);
    free(environment);
    free(text);
    return 0;
}
