#include "tools/explain/request.h"

#include "perfdb/model/kernel.h"
#include "perfdb/profile/number.h"

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <string.h>

static const char help[] =
    "Usage: ulms explain [OPTION]... ROUTINE SIZE...\n"
    "Show where a level-3 call would run and why, without running it.\n"
    "\n"
    "  ulms explain dgemm M N K\n"
    "  ulms explain dsyrk N K        also herk, syr2k and her2k\n"
    "  ulms explain dtrsm M N        also trmm, symm and hemm\n"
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
    "  --memory KIND       pageable (default), pinned, or untouched for an output that\n"
    "                      was just allocated\n"
    "  -h, --help          print this help\n"
    "\n"
    "ULMS_DEVICES, ULMS_OBJECTIVE, ULMS_OFFLOAD, ULMS_TILE and ULMS_GPU_MEMORY_FACTOR apply\n"
    "as in a program. ULMS_DEVICES=sim:8 plans for eight simulated GPUs.\n";

static const double largest_size = 2147483647;

/* What the options say of the call; letters are 0 when not given. */
struct call_options {
    char trans_a, trans_b, side, uplo;
    bool has_beta;
    double beta;
};

__attribute__((format(printf, 1, 2))) static bool complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("ulms explain: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\nTry 'ulms explain --help'.\n", stderr);
    va_end(arguments);
    return false;
}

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
    case ':':
        return complain("%s needs a value", argv[optind - 1]);
    default:
        if (isdigit(optopt))
            return complain("sizes cannot be negative");
        return optopt ? complain("unknown option -%c", optopt)
                      : complain("unknown option %s", argv[optind - 1]);
    }
}

static bool set_letter(const struct call *call, const char *option, char *letter, char given)
{
    if (given && !*letter)
        return complain("%s has no --%s", routine_name(call->family, call->element), option);
    if (given)
        *letter = given == 'C' && !element_is_complex(call->element) ? 'T' : given;
    return true;
}

static bool apply_options(struct call *call, const struct call_options *options)
{
    const char *name = routine_name(call->family, call->element);
    if (!set_letter(call, "transa", &call->trans_a, options->trans_a) ||
        !set_letter(call, "transb", &call->trans_b, options->trans_b) ||
        !set_letter(call, "side", &call->side, options->side) ||
        !set_letter(call, "uplo", &call->uplo, options->uplo))
        return false;
    bool hermitian = call->family == FAMILY_HERK || call->family == FAMILY_HER2K;
    if (family_has_triangular_output(call->family) && call->trans_a == (hermitian ? 'T' : 'C'))
        return complain("%s does not take --trans %c", name, call->trans_a);
    if (options->has_beta && family_is_in_place(call->family))
        return complain("%s has no --beta", name);
    call->beta.real = options->beta;
    if (call->side == 'R')
        call->k = call->n;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t rows = call_extent(call, operand).rows;
        call->operands[operand].ld = rows > 0 ? rows : 1;
    }
    return true;
}

static bool read_routine(const char *word, enum family *family, enum element *element)
{
    char name[16] = {0};
    for (size_t i = 0; word[i] && i + 1 < sizeof name; i++)
        name[i] = (char)tolower((unsigned char)word[i]);
    return kernel_by_name(name, family, element) ||
           complain("\"%s\" is not a level-3 routine; use s, d, c or z followed by gemm, symm, syrk, syr2k, "
                    "trmm or "
                    "trsm, or c or z followed by hemm, herk or her2k",
                    word);
}

/* `words` are the routine and its sizes. Any routine may be given M N K if they agree. */
static bool read_call(char **words, int count, const struct call_options *options, struct call *call)
{
    enum family family;
    enum element element;
    if (count == 0)
        return complain("name a routine and its sizes, as in: ulms explain dgemm 4096 4096 4096");
    if (!read_routine(words[0], &family, &element))
        return false;
    bool update = family_has_triangular_output(family);
    const char *usual = family == FAMILY_GEMM ? "M N K" : update ? "N K" : "M N";
    if (count != 4 && (count != 3 || family == FAMILY_GEMM))
        return complain("%s takes the sizes %s", words[0], usual);

    int64_t sizes[3] = {0};
    for (int i = 1; i < count; i++) {
        double size;
        if (!whole_text_is_number(words[i], &size) || size < 0 || size > largest_size ||
            size != (double)(int64_t)size)
            return complain("a size is a whole number from 0 to %.0f, not \"%s\"", largest_size, words[i]);
        sizes[i - 1] = (int64_t)size;
    }
    *call = call_of_shape(family, element, sizes[0], sizes[1], sizes[count - 2]);
    if (!apply_options(call, options))
        return false;
    return count == 3 || (call->n == sizes[1] && call->k == sizes[2]) ||
           complain("%s takes the sizes %s", words[0], usual);
}

enum request_status request_parse(int argc, char **argv, struct request *request)
{
    static const struct option known[] = {
        {"json", optional_argument, NULL, 'j'},
        {"svg", optional_argument, NULL, 's'},
        {"dot", optional_argument, NULL, 'd'},
        {"profile", required_argument, NULL, 'p'},
        {"memory", required_argument, NULL, 'm'},
        {"beta", required_argument, NULL, 'b'},
        {"trans", required_argument, NULL, 'A'},
        {"transa", required_argument, NULL, 'A'},
        {"transb", required_argument, NULL, 'B'},
        {"side", required_argument, NULL, 'S'},
        {"uplo", required_argument, NULL, 'U'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    *request = (struct request){.show = explain_as_text};
    struct call_options options = {0};
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (code == 'h') {
            fputs(help, stdout);
            return REQUEST_HELPED;
        }
        if (!read_option(code, argv, request, &options))
            return REQUEST_BAD;
    }
    return read_call(argv + optind, argc - optind, &options, &request->call) ? REQUEST_READY : REQUEST_BAD;
}
