/* The kernel's ids of threads. The C library has gettid and tgkill only since glibc 2.30. */
#pragma once

#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static inline bool thread_exists(pid_t thread)
{
    return syscall(SYS_tgkill, getpid(), thread, 0) == 0;
}
