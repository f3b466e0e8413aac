#include "tools/cli/reach.h"

#include "dispatch/settings/config_file.h"
#include "dispatch/settings/table.h"
#include "tools/cli/ask.h"
#include "tools/cli/binary.h"
#include "tools/cli/launch.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RELINK "link it to a shared BLAS (-lopenblas), or to -lulms"
#define TRY_IT "'ulms run --report -- PROGRAM' shows whether its calls arrive"

enum { MOST_INTERPRETERS = 4 };

bool is_julia(const char *program)
{
    return fnmatch("julia?(?(-)+([0-9.]))", basename(program), FNM_EXTMATCH) == 0;
}

static struct reach_verdict judge_program_with_julia_inside(void)
{
    static char advice[PATH_MAX + 64];
    snprintf(advice, sizeof advice, "start it with 'ulms run julia', or have it include %s",
             script_path("ulms.jl"));
    return (struct reach_verdict){REACH_MAYBE, "it runs Julia, whose BLAS is reached once ulms.jl is loaded",
                                  advice};
}

static bool find_program(const char *program, char path[PATH_MAX])
{
    if (strchr(program, '/'))
        return realpath(program, path);
    const char *list = getenv("PATH");
    char *folders = strdupa(list ? list : "");
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        char candidate[2 * PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%s", *folder ? folder : ".", program);
        if (access(candidate, X_OK) == 0)
            return realpath(candidate, path);
    }
    return realpath(program, path);
}

/* ldd prints "\tNAME => PATH (ADDRESS)" or "\tNAME => not found" for each library, the nearest first. */
static struct reach_verdict judge_libraries(const char *path)
{
    static char finding[PATH_MAX];
    struct reach_verdict verdict = {
        REACH_MAYBE,
        "it takes a preload, but calls no BLAS itself or through its libraries; plugins or children may",
        TRY_IT};
    char *list = ask("ldd", path, NULL), *rest = list;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
        if (arrow && strcmp(arrow, " => not found") == 0) {
            snprintf(finding, sizeof finding, "its library %.*s was not found", (int)(arrow - line - 1),
                     line + 1);
            verdict = (struct reach_verdict){REACH_MAYBE, finding,
                                             "load its module or environment, or mend LD_LIBRARY_PATH"};
            break;
        }
        if (verdict.reach == REACH_YES || !address || address - line < 2)
            continue;
        address[-1] = '\0';
        const char *file = arrow && arrow < address ? arrow + strlen(" => ") : line + 1;
        struct binary library = strchr(file, '/') ? binary_examine(file) : (struct binary){0};
        if (library.imports_blas) {
            snprintf(finding, sizeof finding,
                     "its library %s calls a shared BLAS or LAPACK, which a preload reaches", basename(file));
            verdict = (struct reach_verdict){REACH_YES, finding, NULL};
        } else if (library.contains_blas && verdict.finding != finding) {
            snprintf(
                finding, sizeof finding,
                "its library %s holds a BLAS, which a preload reaches only if the loader binds the calls",
                basename(file));
            verdict.finding = finding;
        }
    }
    free(list);
    return verdict;
}

static const struct reach_verdict loads_its_blas = {
    REACH_YES, "it loads its BLAS as a shared library, which a preload reaches", NULL};

/* `path` is that of R or Rscript, which lie side by side. R is in libR.so, or else in its executable. */
static struct reach_verdict judge_r(const char *path)
{
    char file[2 * PATH_MAX];
    snprintf(file, sizeof file, "%.*sR", (int)(basename(path) - path), path);
    char *answer = ask(file, "RHOME", NULL);
    /* A warning may come first. */
    const char *home = answer ? strrchr(trim(answer), '\n') : NULL;
    home = home ? home + 1 : answer;
    bool binds_inside = false;
    for (const char *const *part = (const char *[]){"lib/libR.so", "bin/exec/R", NULL}; home && *part;
         part++) {
        snprintf(file, sizeof file, "%s/%s", home, *part);
        struct binary r = binary_examine(file);
        binds_inside |= r.contains_dqrdc2 && !r.loader_binds_dqrdc2;
    }
    free(answer);
    if (!binds_inside)
        return loads_its_blas;
    return (struct reach_verdict){
        REACH_MAYBE,
        "a preload reaches its BLAS, but this R binds dqrdc2 inside itself, so lm, glm and qr stay on the "
        "CPU",
        "for those, use an R built with --enable-R-shlib and without -Bsymbolic-functions, such as Debian's"};
}

static struct reach_verdict judge_binary(const struct binary *binary, const char *path)
{
    if (!binary->native)
        return (struct reach_verdict){REACH_NO, "it is not a 64-bit Linux program for this processor",
                                      "name the executable itself, built for this machine"};
    if (!binary->dynamic)
        return (struct reach_verdict){REACH_NO, "it is statically linked, so nothing can be preloaded",
                                      RELINK};
    if (binary->needs_julia)
        return judge_program_with_julia_inside();
    if (binary->imports_blas && binary->contains_blas)
        return (struct reach_verdict){
            REACH_MAYBE, "a part of its BLAS is statically linked into it, where a preload cannot reach",
            RELINK};
    if (binary->imports_blas)
        return (struct reach_verdict){REACH_YES, "it calls a shared BLAS or LAPACK, which a preload reaches",
                                      NULL};
    if (binary->contains_blas)
        return (struct reach_verdict){
            REACH_NO, "its BLAS is statically linked into it, where a preload cannot reach", RELINK};
    return judge_libraries(path);
}

/* For a script, fills in `interpreter` as well. */
static struct reach_verdict judge_file(const char *path, const char *name, char interpreter[PATH_MAX])
{
    struct binary binary = binary_examine(path);
    if (!binary.readable)
        return (struct reach_verdict){REACH_NO, "it is not a readable program",
                                      "check the name and permissions"};
    if (!binary.script && binary.sets_id)
        return (struct reach_verdict){REACH_NO, "it is set-user-id or set-group-id, so LD_PRELOAD is ignored",
                                      "run a copy without that mode, or link it to -lulms"};
    /* Interpreters load their BLAS later, so their own files say nothing. */
    bool plain = binary.script || (binary.dynamic && !binary.imports_blas && !binary.contains_blas);
    if (plain && (strcmp(name, "R") == 0 || strcmp(name, "Rscript") == 0))
        return judge_r(path);
    if (plain && (after_prefix(name, "python") || after_prefix(name, "octave")))
        return loads_its_blas;
    if (!binary.script)
        return judge_binary(&binary, path);
    memcpy(interpreter, binary.interpreter, PATH_MAX);
    return (struct reach_verdict){REACH_MAYBE, "it is a script; name the program that it starts", TRY_IT};
}

/* Only the interpreter knows where its packages are. It imports none, and looks in no working directory. */
static bool is_python_without_numpy(const char *program)
{
    static const char question[] =
        "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; "
        "any(map(u.find_spec, ['numpy', 'torch'])) or print('has neither')";
    if (fnmatch("python*([0-9.])?(t)", basename(program), FNM_EXTMATCH) != 0)
        return false;
    char *answer = ask(program, "-c", question);
    bool has_neither = answer && strstr(answer, "has neither");
    free(answer);
    return has_neither;
}

struct reach_verdict reach_judge(const char *program)
{
    static const char *const source_files[][2] = {
        {".py", "python3"}, {".R", "Rscript"}, {".m", "octave"}, {".jl", "julia"}};
    char path[PATH_MAX], interpreter[PATH_MAX];
    struct reach_verdict verdict = {REACH_NO, "no such program", "check the name, or give its path"};
    for (int depth = 0; depth < MOST_INTERPRETERS; depth++) {
        if (!find_program(program, path))
            break;
        if (is_julia(program) && depth > 0)
            return judge_program_with_julia_inside();
        if (is_julia(program))
            return (struct reach_verdict){REACH_YES,
                                          "'ulms run' reaches Julia's BLAS by having it load ulms.jl", NULL};
        const char *name = strdupa(basename(program)), *extension = strrchr(name, '.');
        if (is_python_without_numpy(program))
            return (struct reach_verdict){
                REACH_NO, "this Python has neither NumPy nor PyTorch, through which scripts call BLAS",
                "activate the environment that has them, or name its python"};
        *interpreter = '\0';
        verdict = judge_file(path, name, interpreter);
        for (size_t i = 0; extension && i < sizeof source_files / sizeof *source_files; i++)
            if (!*interpreter && strcmp(extension, source_files[i][0]) == 0)
                snprintf(interpreter, sizeof interpreter, "%s", source_files[i][1]);
        if (!*interpreter)
            break;
        verdict =
            (struct reach_verdict){REACH_NO, "its interpreter was not found", "install it, or mend PATH"};
        program = interpreter;
    }
    return verdict;
}
