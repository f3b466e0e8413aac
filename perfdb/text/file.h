/* The small text files of /proc and /sys. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads as much of the file as fits, as a string. False if there is nothing to read. */
bool file_read_start(const char *path, char *text, size_t size);

/* Copies the value of the first "name: value" line. False if there is none. */
bool text_field(const char *text, const char *name, char *value, size_t size);

/* The whole number after `label` on the file's first line that has both; 0 if there is none. */
double file_number(const char *folder, const char *name, const char *label);
