#include "tools/cli/ask.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

char *ask(const char *program, const char *argument, const char *second_argument)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    pid_t child = fork();
    if (child == 0) {
        int nothing = open("/dev/null", O_RDWR);
        dup2(ends[1], STDOUT_FILENO);
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDERR_FILENO);
        unsetenv("LD_PRELOAD");
        execlp(program, program, argument, second_argument, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    char *answer = NULL;
    if (output && getdelim(&answer, &(size_t){0}, '\0', output) <= 0) {
        free(answer);
        answer = NULL;
    }
    if (output)
        fclose(output);
    else
        close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return answer;
}
