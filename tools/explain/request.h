/* The command line of `ulms explain`. */
#pragma once

#include "tools/explain/subject.h"

struct request {
    struct subject subject;
    enum memory_kind inputs, output;
    const char *profile; /* NULL: this machine */
    void (*show)(const struct explanation *explanation, FILE *out);
    const char *file; /* NULL: standard output */
};

enum request_status { REQUEST_READY, REQUEST_HELPED, REQUEST_BAD };

/* Prints the help or the fault itself. */
enum request_status request_parse(int argc, char **argv, struct request *request);
