/* Asking another program a question. */
#pragma once

/* What the command prints, to be freed; NULL if that is nothing. It gets no input and no preload, and its
 * errors are dropped. */
char *ask(const char *program, const char *argument, const char *second_argument);
