/* The kernel's transparent huge pages. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct huge_pages {
    size_t bytes;    /* a small page's if there are none */
    bool by_default; /* memory gets them without asking */
    bool welcome;    /* neither the system nor the user has opted out */
};

/* Found out by the first call, which opens files. */
const struct huge_pages *huge_pages(void);
