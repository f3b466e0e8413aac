#include "tools/explain/request.h"

#include "perfdb/text/number.h"
#include "tools/options/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: ulms explain [OPTION]... ROUTINE SIZE...\n"
    "Show where a call would run and why, without running it.\n"
    "\n"
    "  ulms explain dgemm M N K\n"
    "  ulms explain dsyrk N K        also herk, syr2k, her2k, gemmt and gemmtr\n"
    "  ulms explain dtrsm M N        also trmm, symm and hemm\n"
    "  ulms explain dgesv N K        any LAPACK routine, with its own sizes in order\n"
    "  ulms explain sgemm_batch M N K COUNT\n"
    "  ulms explain mkl_sparse_d_mm ROWS COLUMNS ENTRIES WIDTH\n"
    "  ulms explain pdsyevd N        a ScaLAPACK routine, with its own sizes or one for all\n"
    "\n"
    "  --json              print JSON\n"
    "  --svg [FILE.svg]    draw the schedule as a timeline\n"
    "  --dot [FILE.dot]    describe the data's movement for Graphviz\n"
    "  --profile FILE      plan for the machine that this profile describes\n"
    "  --beta X            the call's beta (default 0)\n"
    "  --transa N|T|C      also --trans; default N\n"
    "  --transb N|T|C      default N\n"
    "  --side L|R          default L\n"
    "  --uplo L|U          default L\n"
    "  --job LETTER        LAPACK's jobz; default V, or S for an SVD\n"
    "  --grid PxQ          ScaLAPACK's ranks; default one for each core\n"
    "  --nodes N           that they are spread over, each like this machine; default 1\n"
    "  --memory KIND       pageable (default), pinned, or untouched for an output that\n"
    "                      was just allocated\n"
    "  --SETTING=VALUE     any setting that 'ulms config' lists\n"
    "  -h, --help          print this help\n"
    "\n"
    "Settings such as --devices, --objective, --offload, --tile and --memory-factor apply\n"
    "as in a program. --devices=sim:8 plans for eight simulated GPUs.\n";

static const double largest_size = 2147483647;
enum { LARGEST_COUNT = 10000 };

static bool whole_text_is_number(const char *text, double *value)
{
    return number_read(&text, value) && *text == '\0';
}

static bool read_letter(const char *option, const char *allowed, char *letter)
{
    *letter = (char)toupper((unsigned char)optarg[0]);
    return (strlen(optarg) == 1 && strchr(allowed, *letter)) ||
           complain("--%s takes one of the letters %s, not \"%s\"", option, allowed, optarg);
}

static bool read_memory(struct request *request)
{
    bool pinned = strcasecmp(optarg, "pinned") == 0, untouched = strcasecmp(optarg, "untouched") == 0;
    request->inputs = pinned ? MEMORY_PINNED : MEMORY_PAGEABLE;
    request->output = untouched ? MEMORY_UNTOUCHED : request->inputs;
    return pinned || untouched || strcasecmp(optarg, "pageable") == 0 ||
           complain("--memory takes pageable, pinned or untouched, not \"%s\"", optarg);
}

/* Moves past it. 0 unless it is a whole number in range. */
static int read_count(const char **text)
{
    char *end = NULL;
    long count = isdigit((unsigned char)**text) ? strtol(*text, &end, 10) : 0;
    *text = end ? end : *text;
    return count <= LARGEST_COUNT ? (int)count : 0;
}

static bool read_grid(struct call_options *options)
{
    const char *text = optarg;
    options->grid_rows = read_count(&text);
    return (options->grid_rows && *text++ == 'x' && (options->grid_columns = read_count(&text)) && !*text) ||
           complain("--grid takes rows and columns from 1 to %d, as in 4x8, not \"%s\"", LARGEST_COUNT,
                    optarg);
}

static bool read_nodes(struct call_options *options)
{
    const char *text = optarg;
    return ((options->nodes = read_count(&text)) && !*text) ||
           complain("--nodes takes a number from 1 to %d, not \"%s\"", LARGEST_COUNT, optarg);
}

/* The file may follow as the next word if its ending shows that it is one. */
static bool choose_form(struct request *request, void (*show)(const struct explanation *, FILE *),
                        const char *ending, char **argv)
{
    if (request->show != explain_as_text && request->show != show)
        return complain("choose one of --json, --svg and --dot");
    request->show = show;
    request->file = optarg;
    const char *dot = argv[optind] ? strrchr(argv[optind], '.') : NULL;
    if (!optarg && dot && argv[optind][0] != '-' && strcasecmp(dot, ending) == 0)
        request->file = argv[optind++];
    return true;
}

static bool read_setting(char **argv)
{
    int used = take_setting("explain", help, argv + optind - 1);
    optind += used - 1;
    return used > 0;
}

static bool read_option(int code, char **argv, struct request *request, struct call_options *options)
{
    switch (code) {
    case 'j':
        return choose_form(request, explain_as_json, ".json", argv);
    case 's':
        return choose_form(request, explain_as_svg, ".svg", argv);
    case 'd':
        return choose_form(request, explain_as_dot, ".dot", argv);
    case 'p':
        request->profile = optarg;
        return true;
    case 'm':
        return read_memory(request);
    case 'b':
        options->has_beta = true;
        return whole_text_is_number(optarg, &options->beta) ||
               complain("--beta takes a number, not \"%s\"", optarg);
    case 'A':
        return read_letter("transa", "NTC", &options->trans_a);
    case 'B':
        return read_letter("transb", "NTC", &options->trans_b);
    case 'S':
        return read_letter("side", "LR", &options->side);
    case 'U':
        return read_letter("uplo", "LU", &options->uplo);
    case 'J':
        return read_letter("job", "NVSAO", &options->job);
    case 'G':
        return read_grid(options);
    case 'N':
        return read_nodes(options);
    case ':':
        return complain("%s needs a value", argv[optind - 1]);
    default:
        if (isdigit(optopt))
            return complain("sizes cannot be negative");
        return optopt ? complain("unknown option -%c", optopt) : read_setting(argv);
    }
}

static bool read_routine(const char *word, struct subject *subject)
{
    static const struct subject_kind *const kinds[] = {&level3_subjects, &batch_subjects,
                                                       &lapack_subjects, &sparse_subjects,
                                                       &vector_subjects, &distributed_subjects};
    for (size_t i = 0; word[i] && i + 1 < sizeof subject->name; i++)
        subject->name[i] = (char)tolower((unsigned char)word[i]);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && !subject->kind; i++)
        subject->kind = kinds[i]->has_routine(subject->name) ? kinds[i] : NULL;
    return subject->kind ||
           complain("\"%s\" is not a level-3 routine, nor any other that ULMS offloads; names begin with "
                    "s, d, c or z, as dgemm, zherk and sgesv do",
                    word);
}

/* `words` are the routine and its sizes. */
static bool read_subject(char **words, int count, struct subject *subject)
{
    if (count == 0)
        return complain("name a routine and its sizes, as in: ulms explain dgemm 4096 4096 4096");
    if (!read_routine(words[0], subject))
        return false;
    subject->size_count = count - 1;
    for (int i = 1; i < count && i <= MOST_SIZES; i++) {
        double size;
        if (!whole_text_is_number(words[i], &size) || size < 0 || size > largest_size ||
            size != (double)(int64_t)size)
            return complain("a size is a whole number from 0 to %.0f, not \"%s\"", largest_size, words[i]);
        subject->sizes[i - 1] = (int64_t)size;
    }
    return true;
}

enum request_status request_parse(int argc, char **argv, struct request *request)
{
    static const struct option known[] = {
        {"json", optional_argument, NULL, 'j'},   {"svg", optional_argument, NULL, 's'},
        {"dot", optional_argument, NULL, 'd'},    {"profile", required_argument, NULL, 'p'},
        {"memory", required_argument, NULL, 'm'}, {"beta", required_argument, NULL, 'b'},
        {"trans", required_argument, NULL, 'A'},  {"transa", required_argument, NULL, 'A'},
        {"transb", required_argument, NULL, 'B'}, {"side", required_argument, NULL, 'S'},
        {"uplo", required_argument, NULL, 'U'},   {"job", required_argument, NULL, 'J'},
        {"grid", required_argument, NULL, 'G'},   {"nodes", required_argument, NULL, 'N'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    *request = (struct request){.show = explain_as_text};
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (code == 'h') {
            fputs(help, stdout);
            return REQUEST_HELPED;
        }
        if (!read_option(code, argv, request, &request->subject.options))
            return REQUEST_BAD;
    }
    return read_subject(argv + optind, argc - optind, &request->subject) ? REQUEST_READY : REQUEST_BAD;
}
