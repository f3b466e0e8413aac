#include "devmem/host/huge_pages.h"

#include "devmem/process/memory_use.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct huge_pages found;

static void find_out(void)
{
    struct kernel_line mode = kernel_line_of("/sys/kernel/mm/transparent_hugepage/enabled");
    size_t bytes =
        strtoull(kernel_line_of("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size").text, NULL, 10);
    const char *numpy = secure_getenv("NUMPY_MADVISE_HUGEPAGE");
    found =
        (struct huge_pages){bytes ? bytes : (size_t)getpagesize(), strstr(mode.text, "[always]"),
                            bytes && !strstr(mode.text, "[never]") && !(numpy && strcmp(numpy, "0") == 0)};
}

const struct huge_pages *huge_pages(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_out);
    return &found;
}
