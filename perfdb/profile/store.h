/* Where profiles are kept, and how they are read and replaced. */
#pragma once

#include "perfdb/profile/format.h"

enum { PROFILE_PATH_BYTES = 1024, PROFILE_MOST_BYTES = 16 << 20 };

/* Names this kind of machine, without starting the driver: the CPU, its size and the GPU models. */
void profile_hardware(const struct cpu_properties *cpu, bool simulated, char hardware[HARDWARE_BYTES]);

/* Whether the profile is for that hardware, or says "any". */
bool profile_suits(const struct profile *profile, const char *hardware);

/* That hardware's file among the user's profiles. False if there is no home folder. */
bool profile_user_path(const char *hardware, char path[PROFILE_PATH_BYTES]);

#define DEFAULT_SITE "/etc/ulms"

/* The folder of the config file and the profiles that all users share: ULMS_SITE. NULL if there is none. */
const char *site_folder(void);

/* The file to read: the user's, unless only the site has one. */
bool profile_default_path(const char *hardware, char path[PROFILE_PATH_BYTES]);

/* Reads a file into an empty profile, as profile_parse does. Unless `hardware` is NULL, the profile must
 * suit it. */
enum profile_verdict profile_load(const char *path, const char *hardware, struct profile *profile,
                                  char problem[PROFILE_PROBLEM_BYTES]);

/* Replaces the file in one step, keeping its permissions and any link to it. 0, or an errno value. */
int profile_save(const char *path, const struct profile *profile);
