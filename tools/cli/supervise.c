#include "tools/cli/supervise.h"

#include "tools/cli/launch.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A signal does not say whether it was sent to one process or to all of a group or a job. So a second child,
 * which nobody addresses by its id, blocks every signal and says whether it got one too. */
struct witness {
    pid_t pid;
    int socket;
};

/* A batch system signals the processes of a job in turn. */
static const struct timespec witness_patience = {.tv_nsec = 20000000};

static bool take_signal(int number, siginfo_t *info, const struct timespec *patience)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    return TEMP_FAILURE_RETRY(sigtimedwait(&wanted, info, patience)) == number;
}

static _Noreturn void bear_witness(int socket, char **argv)
{
    /* A search for `ulms` by name must not find it, or the signal would seem to have reached everyone. */
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, ' ', argv[0] - program_invocation_name);
    for (siginfo_t asked, got; read(socket, &asked, sizeof asked) == sizeof asked;) {
        bool seen = take_signal(asked.si_signo, &got, &witness_patience) && got.si_pid == asked.si_pid;
        send(socket, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

/* Without one, pid is -1 and every signal is passed on. */
static struct witness witness_start(char **argv)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        bear_witness(ends[1], argv);
    return (struct witness){pid, ends[0]};
}

static bool witness_saw(const struct witness *witness, const siginfo_t *info)
{
    bool seen = false;
    return witness->pid > 0 && kill(witness->pid, SIGCONT) == 0 &&
           send(witness->socket, info, sizeof *info, MSG_NOSIGNAL) > 0 &&
           read(witness->socket, &seen, sizeof seen) > 0 && seen;
}

static bool reached_child(pid_t child, const struct witness *witness, siginfo_t info)
{
    if (!witness_saw(witness, &info))
        return false;
    /* Two in quick succession may have merged into one for the witness and not for us. */
    while (info.si_signo < SIGRTMIN && take_signal(info.si_signo, &info, &(struct timespec){0}))
        witness_saw(witness, &info);
    return getpgid(child) == getpgrp();
}

static int relay_until_end(pid_t child, struct witness witness, const sigset_t *awaited)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(awaited, &info);
        if (number > 0 && number != SIGCHLD && !reached_child(child, &witness, info))
            kill(child, number);
    }
    if (witness.pid > 0 && kill(witness.pid, SIGKILL) == 0)
        waitpid(witness.pid, NULL, 0);
    return status;
}

int supervise(char **argv)
{
    /* Job control acts on the whole group. */
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t awaited, previous;
    sigfillset(&awaited);
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        sigdelset(&awaited, kept[i]);
    sigprocmask(SIG_BLOCK, &awaited, &previous);
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);

    /* The child is older than the witness, so that it misses nothing, but waits for it before it runs. */
    int gate[2];
    pid_t child = pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        warn("cannot start %s", argv[0]);
        return W_EXITCODE(EXIT_FAILURE, 0);
    }
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
        close(gate[1]);
        if (read(gate[0], &(char){0}, 1) != 1)
            _exit(EXIT_FAILURE);
        signal(SIGCHLD, inherited);
        sigprocmask(SIG_SETMASK, &previous, NULL);
        execute(argv);
    }
    struct witness witness = witness_start(argv);
    if (write(gate[1], "", 1) != 1)
        kill(child, SIGKILL);
    close(gate[0]);
    close(gate[1]);
    return relay_until_end(child, witness, &awaited);
}

int end_like(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* ours would replace the program's */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(number);
    return 128 + number;
}
