/* refusing NAME COMMAND...: runs the command under a kernel that refuses that advice or system call. */
#include <assert.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void refuse(const char *name)
{
    enum { PAGE_OUT = 21, CLOSE_RANGE = 436 };
    unsigned advice = strcmp(name, "MADV_FREE") == 0      ? MADV_FREE
                      : strcmp(name, "MADV_PAGEOUT") == 0 ? PAGE_OUT
                                                          : 0;
    unsigned call = advice                             ? SYS_madvise
                    : strcmp(name, "close_range") == 0 ? CLOSE_RANGE
                                                       : SYS_process_vm_readv;
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
                                  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, advice, 0, advice ? 1 : 0),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){sizeof steps / sizeof *steps, steps}) == 0);
}

int main(int argc, char **argv)
{
    assert(argc > 2);
    refuse(argv[1]);
    return execv(argv[2], argv + 2);
}
