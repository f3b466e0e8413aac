/* A profile for people to read. */
#pragma once

#include "perfdb/profile/profile.h"

void summary_print(const struct profile *profile);
