#include "tools/cli/reach.h"

#include "dispatch/settings/table.h"
#include "tools/cli/binary.h"
#include "tools/cli/launch.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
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

/* Interpreters load their BLAS later, so their own files say nothing. */
static bool is_known_interpreter(const char *name)
{
    return after_prefix(name, "python") || after_prefix(name, "octave") || strcmp(name, "R") == 0 ||
           strcmp(name, "Rscript") == 0;
}

static struct reach_verdict judge_binary(struct binary binary, const char *name)
{
    if (!binary.native)
        return (struct reach_verdict){REACH_NO, "it is not a 64-bit Linux program for this processor",
                                      "name the executable itself, built for this machine"};
    if (!binary.dynamic)
        return (struct reach_verdict){REACH_NO, "it is statically linked, so nothing can be preloaded",
                                      RELINK};
    if (binary.needs_julia)
        return judge_program_with_julia_inside();
    if (binary.imports_blas && binary.contains_blas)
        return (struct reach_verdict){
            REACH_MAYBE, "a part of its BLAS is statically linked into it, where a preload cannot reach",
            RELINK};
    if (binary.imports_blas)
        return (struct reach_verdict){REACH_YES, "it calls a shared BLAS or LAPACK, which a preload reaches",
                                      NULL};
    if (binary.contains_blas)
        return (struct reach_verdict){
            REACH_NO, "its BLAS is statically linked into it, where a preload cannot reach", RELINK};
    if (is_known_interpreter(name))
        return (struct reach_verdict){REACH_YES,
                                      "it loads its BLAS as a shared library, which a preload reaches", NULL};
    return (struct reach_verdict){
        REACH_MAYBE, "it takes a preload, but calls no BLAS itself; its libraries or children may", TRY_IT};
}

/* The program that a "#!" line starts, looking through env. */
static void read_interpreter(const char *bytes, size_t size, char interpreter[PATH_MAX])
{
    char *line = strndupa(bytes + 2, (size < PATH_MAX ? size : PATH_MAX) - 2), *rest;
    line[strcspn(line, "\r\n")] = '\0';
    const char *word = strtok_r(line, " \t", &rest);
    if (word && strcmp(basename(word), "env") == 0)
        while ((word = strtok_r(NULL, " \t", &rest)) && (*word == '-' || strchr(word, '=')))
            continue;
    snprintf(interpreter, PATH_MAX, "%s", word ? word : "");
}

/* For a script, fills in `interpreter` as well. */
static struct reach_verdict judge_file(const char *path, const char *name, char interpreter[PATH_MAX])
{
    int file = open(path, O_RDONLY | O_NONBLOCK);
    struct stat status;
    char *bytes = MAP_FAILED;
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 2)
        bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (file >= 0)
        close(file);
    if (bytes == MAP_FAILED)
        return (struct reach_verdict){REACH_NO, "it is not a readable program",
                                      "check the name and permissions"};

    struct reach_verdict verdict = {REACH_MAYBE, "it is a script; name the program that it starts", TRY_IT};
    if (memcmp(bytes, "#!", 2) != 0)
        verdict = judge_binary(binary_examine(bytes, status.st_size), name);
    else if (is_known_interpreter(name))
        verdict = judge_binary((struct binary){.native = true, .dynamic = true}, name);
    else
        read_interpreter(bytes, status.st_size, interpreter);
    munmap(bytes, status.st_size);
    if (!*interpreter && status.st_mode & (S_ISUID | S_ISGID))
        return (struct reach_verdict){REACH_NO, "it is set-user-id or set-group-id, so LD_PRELOAD is ignored",
                                      "run a copy without that mode, or link it to -lulms"};
    return verdict;
}

/* Only the interpreter knows where its packages are. It imports none, and looks in no working directory. */
static bool is_python_without_numpy(const char *program)
{
    enum { HAS_NONE = 42 };
    static const char question[] =
        "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; "
        "sys.exit(0 if any(map(u.find_spec, ['numpy', 'torch'])) else 42)";
    if (fnmatch("python*([0-9.])?(t)", basename(program), FNM_EXTMATCH) != 0)
        return false;
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        posix_spawn_file_actions_addopen(&quiet, file, "/dev/null", O_RDWR, 0);
    pid_t child;
    int status = 0;
    char *argv[] = {(char *)program, "-c", (char *)question, NULL};
    if (posix_spawnp(&child, program, &quiet, NULL, argv, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&quiet);
    return status == W_EXITCODE(HAS_NONE, 0);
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
