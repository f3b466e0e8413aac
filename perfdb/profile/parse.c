#include "perfdb/profile/format.h"

#include "perfdb/profile/fields.h"
#include "perfdb/text/number.h"

#include <stdarg.h>
#include <string.h>

static const char blanks[] = " \t";

struct parser {
    char *next; /* the rest of the text */
    int line_number;
    const char *word, *rest; /* of the current line */
    struct profile *profile;
    /* The current section; gpu is NULL in the host's. */
    struct gpu_model *gpu;
    struct processor *processor;
    struct sample_list *samples;
    char *problem;
};

__attribute__((format(printf, 2, 3))) static bool reject(struct parser *parser, const char *format, ...)
{
    int used = snprintf(parser->problem, PROFILE_PROBLEM_BYTES, "line %d: ", parser->line_number);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->problem + used, (size_t)(PROFILE_PROBLEM_BYTES - used), format, arguments);
    va_end(arguments);
    return false;
}

/* Moves to the next line that is neither blank nor a comment, and splits off its first word. */
static bool advance(struct parser *parser)
{
    while (*parser->next) {
        char *line = parser->next, *end = line + strcspn(line, "\r\n");
        parser->next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        parser->line_number++;
        *end = '\0';
        line += strspn(line, blanks);
        while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
            *--end = '\0';
        if (*line == '\0' || *line == '#')
            continue;
        /* Pieces of the line may reach a terminal. */
        for (char *at = line; at < end; at++) {
            if (((unsigned char)*at < ' ' && *at != '\t') || *at == 0x7f)
                *at = '?';
        }
        char *gap = line + strcspn(line, blanks);
        parser->word = line;
        parser->rest = gap + strspn(gap, blanks);
        *gap = '\0';
        return true;
    }
    return false;
}

static bool word_is(const struct parser *parser, const char *word)
{
    return strcmp(parser->word, word) == 0;
}

static bool take_number(struct parser *parser, double *value, double least, double most, bool whole)
{
    const char *start = parser->rest;
    if (!number_read(&parser->rest, value) || !strchr(blanks, *parser->rest))
        return reject(parser, "%s needs a number such as 12 or 1.5e9, not \"%.24s\"", parser->word, start);
    if (*value < least || *value > most || (whole && *value != (double)(int64_t)*value))
        return reject(parser, "%s needs %s from %s to %s, not %s", parser->word,
                      whole ? "a whole number" : "a number", number_write(least, 9).text,
                      number_write(most, 9).text, number_write(*value, 9).text);
    parser->rest += strspn(parser->rest, blanks);
    return true;
}

static bool line_ends(struct parser *parser)
{
    return *parser->rest == '\0' || *parser->rest == '#' ||
           reject(parser, "unexpected \"%.24s\" after %s", parser->rest, parser->word);
}

static bool take_text(struct parser *parser, char *text, size_t size)
{
    if (strlen(parser->rest) >= size)
        return reject(parser, "%s is longer than %zu bytes", parser->word, size - 1);
    memcpy(text, parser->rest, strlen(parser->rest) + 1);
    return true;
}

static bool parse_sample(struct parser *parser)
{
    struct sample sample = {0};
    size_t length = strspn(parser->rest, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (length == 0 || length >= sizeof sample.name || !strchr(blanks, parser->rest[length]))
        return reject(parser, "\"%.24s\" does not start with a routine name", parser->rest);
    memcpy(sample.name, parser->rest, length);
    parser->rest += length + strspn(parser->rest + length, blanks);
    for (int axis = 0; axis < SAMPLE_SIZES; axis++) {
        if (!take_number(parser, &sample.size[axis], 0, 1e15, false))
            return false;
    }
    return take_number(parser, &sample.work, 1e-12, 1e30, false) &&
           take_number(parser, &sample.seconds, 1e-12, 1e6, false) && line_ends(parser) &&
           (sample_list_add(parser->samples, &sample) || reject(parser, "out of memory"));
}

static bool parse_peer(struct parser *parser)
{
    double from;
    struct link link;
    if (!take_number(parser, &from, 0, MAX_GPUS - 1, true) ||
        !take_number(parser, &link.latency, 0, 1e4, false) ||
        !take_number(parser, &link.bandwidth, 1e2, 1e18, false))
        return false;
    parser->gpu->peers[(int)from] = link;
    parser->gpu->properties.peer_cards |= UINT64_C(1) << (int)from;
    return line_ends(parser);
}

static bool begin_gpu(struct parser *parser)
{
    struct machine *machine = &parser->profile->machine;
    if (machine->gpu_count == MAX_GPUS)
        return reject(parser, "more than %d GPUs", MAX_GPUS);
    int index = machine->gpu_count++;
    parser->gpu = &machine->gpus[index];
    parser->processor = &parser->gpu->processor;
    parser->samples = &parser->profile->gpu_samples[index];
    struct device_properties *properties = &parser->gpu->properties;
    properties->card = index;
    properties->numa_node = -1;
    return take_text(parser, properties->name, sizeof properties->name);
}

static bool parse_figure(struct parser *parser)
{
    struct gpu_model *gpu = parser->gpu;
    const struct {
        const struct field *fields;
        void *owner;
    } tables[] = {
        {processor_fields, parser->processor},
        {host_fields, gpu ? NULL : parser->profile},
        {link_fields, gpu},
        {property_fields, gpu ? &gpu->properties : NULL},
    };
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        for (const struct field *field = tables[i].fields; tables[i].owner && field->name; field++) {
            if (!word_is(parser, field->name))
                continue;
            double value = 0;
            if (strcmp(parser->rest, "0") != 0 &&
                !(take_number(parser, &value, field->least, field->most, field->type != FIELD_REAL) &&
                  line_ends(parser)))
                return false;
            field_set(field, tables[i].owner, value);
            return true;
        }
    }
    return reject(parser, "\"%.24s\" is not an entry of %s", parser->word, gpu ? "a GPU" : "the host");
}

static bool parse_entry(struct parser *parser)
{
    struct gpu_model *gpu = parser->gpu;
    if (word_is(parser, "time"))
        return parse_sample(parser);
    if (word_is(parser, "gpu"))
        return begin_gpu(parser);
    if (!gpu && word_is(parser, "hardware"))
        return take_text(parser, parser->profile->hardware, sizeof parser->profile->hardware);
    if (gpu && word_is(parser, "pci_id"))
        return take_text(parser, gpu->properties.pci_id, sizeof gpu->properties.pci_id);
    if (gpu && word_is(parser, "peer"))
        return parse_peer(parser);
    if (gpu && word_is(parser, "simulated")) {
        gpu->properties.simulated = true;
        return line_ends(parser);
    }
    return parse_figure(parser);
}

static bool parse_body(struct parser *parser)
{
    while (advance(parser)) {
        if (word_is(parser, "end")) {
            if (!parser->profile->hardware[0])
                return reject(parser, "the hardware line is missing");
            return line_ends(parser) && (!advance(parser) || reject(parser, "text after the end line"));
        }
        /* A last line that is not the end line may be any fragment. */
        if (*parser->next && !parse_entry(parser))
            return false;
    }
    return reject(parser, "it is cut off: the end line is missing");
}

static enum profile_verdict parse_header(struct parser *parser)
{
    double version;
    if (strncmp(parser->next, "ulms-profile ", strlen(parser->next)) == 0) {
        snprintf(parser->problem, PROFILE_PROBLEM_BYTES, "it is empty or cut off");
        return PROFILE_DAMAGED;
    }
    if (!advance(parser) || !word_is(parser, "ulms-profile")) {
        snprintf(parser->problem, PROFILE_PROBLEM_BYTES, "it is not a ULMS profile");
        return PROFILE_FOREIGN;
    }
    if (!take_number(parser, &version, 1, 1e9, true))
        return PROFILE_FOREIGN;
    if (version > PROFILE_VERSION) {
        snprintf(parser->problem, PROFILE_PROBLEM_BYTES,
                 "its format, version %d, is newer than this ULMS reads (%d)", (int)version, PROFILE_VERSION);
        return PROFILE_FOREIGN;
    }
    return line_ends(parser) ? PROFILE_GOOD : PROFILE_DAMAGED;
}

enum profile_verdict profile_parse(char *text, size_t length, struct profile *profile,
                                   char problem[PROFILE_PROBLEM_BYTES])
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct parser parser = {
        .next = text + (strncmp(text, byte_order_mark, 3) == 0 ? 3 : 0),
        .profile = profile,
        .processor = &profile->machine.host.processor,
        .samples = &profile->host_samples,
        .problem = problem,
    };
    problem[0] = '\0';
    bool binary = strlen(text) != length;
    enum profile_verdict verdict = parse_header(&parser);
    if (binary) {
        snprintf(problem, PROFILE_PROBLEM_BYTES, "it is not plain UTF-8 text");
        return verdict == PROFILE_GOOD ? PROFILE_DAMAGED : PROFILE_FOREIGN;
    }
    if (verdict != PROFILE_GOOD)
        return verdict;
    if (!parse_body(&parser)) {
        profile_clear(profile);
        return PROFILE_DAMAGED;
    }
    sample_list_sort(&profile->host_samples);
    for (int g = 0; g < profile->machine.gpu_count; g++)
        sample_list_sort(&profile->gpu_samples[g]);
    return PROFILE_GOOD;
}
