/* dlsym reads its return address to give RTLD_NEXT and RTLD_DEFAULT their meaning, so the wrapper must
 * leave the caller's in place: it picks a function and jumps to it.
 *
 * Sanitizers and malloc replacements call dlsym before they are ready for anything else, so the way to
 * the jump is not instrumented and uses nothing of the C library but the dynamic loader. */
#include "interpose/cuda/dlsym.h"

#include "interpose/resolve/search.h"

#include <dlfcn.h>
#include <stddef.h>

#if defined(__clang__) && __has_attribute(disable_sanitizer_instrumentation)
#define BARE __attribute__((disable_sanitizer_instrumentation, no_sanitize("address", "undefined")))
#else
#define BARE __attribute__((no_sanitize("address", "thread", "undefined")))
#endif

typedef void *dlsym_function(void *handle, const char *name);

/* Every glibc keeps dlsym under its architecture's first symbol version. */
#if defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#define ENTRY_CODE \
    "endbr64\n" \
    "push %rdi\n .cfi_adjust_cfa_offset 8\n" \
    "push %rsi\n .cfi_adjust_cfa_offset 8\n" \
    "push %rax\n .cfi_adjust_cfa_offset 8\n" /* aligns the stack */ \
    "call dlsym_choose\n" \
    "pop %rsi\n .cfi_adjust_cfa_offset -8\n" \
    "pop %rsi\n .cfi_adjust_cfa_offset -8\n" \
    "pop %rdi\n .cfi_adjust_cfa_offset -8\n" \
    "jmp *%rax\n"
#elif defined(__aarch64__)
#define FIRST_VERSION "GLIBC_2.17"
#define ENTRY_CODE \
    "hint 34\n" /* bti c */ \
    "stp x29, x30, [sp, -32]!\n .cfi_def_cfa_offset 32\n .cfi_offset 29, -32\n .cfi_offset 30, -24\n" \
    "mov x29, sp\n" \
    "stp x0, x1, [sp, 16]\n" \
    "bl dlsym_choose\n" \
    "mov x16, x0\n" /* a branch through x16 may land on bti c */ \
    "ldp x0, x1, [sp, 16]\n" \
    "ldp x29, x30, [sp], 32\n .cfi_restore 29\n .cfi_restore 30\n .cfi_def_cfa_offset 0\n" \
    "br x16\n"
#endif

__asm__(".pushsection .text\n .p2align 4\n .globl dlsym\n .type dlsym, %function\n"
        "dlsym:\n .cfi_startproc\n" ENTRY_CODE ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n .popsection\n");

BARE static void *find_nothing(void *handle, const char *name)
{
    (void)handle;
    (void)name;
    return NULL;
}

/* Another tool's wrapper, if one was preloaded after this library; otherwise the C library's. */
BARE static dlsym_function *next_dlsym(void)
{
    static dlsym_function *volatile known; /* not atomic, which ThreadSanitizer would instrument */
    if (known)
        return known;
    dlsym_function *original = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", FIRST_VERSION);
    if (!original)
        return find_nothing;
    dlsym_function *next = (dlsym_function *)original(RTLD_NEXT, "dlsym");
    known = next ? next : original;
    return known;
}

void *dlsym_unhooked(void *handle, const char *name)
{
    void *volatile found = next_dlsym()(handle, name); /* no tail call: the caller must be this library */
    return found;
}

/* Of our exports only ScaLAPACK's look like this, and nothing that a sanitizer asks for does. */
BARE static bool may_be_scalapack(const char *name)
{
    const char *last = name;
    while (last[0] && last[1])
        last++;
    bool fortran = name[0] == 'p' || name[0] == 'b' || (name[0] == 's' && name[1] == 'l' && name[2] == '_');
    return (fortran && *last == '_') || (name[0] == 'C' && name[1] == 'b');
}

/* Fails, and leaves the loader's own message. */
static void *find_past_us(void *handle, const char *name)
{
    (void)handle;
    return dlsym_unhooked(RTLD_NEXT, name);
}

dlsym_function *dlsym_choose(void *handle, const char *name);

BARE __attribute__((used)) dlsym_function *dlsym_choose(void *handle, const char *name)
{
    if (handle != RTLD_NEXT && name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z' &&
        dlsym_is_hooked(name))
        return dlsym_hooked;
    /* Our export must not make a program believe that there is a ScaLAPACK. */
    if (name && may_be_scalapack(name) && search_finds_only_us(name))
        return find_past_us;
    return next_dlsym();
}
