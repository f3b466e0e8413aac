/* The limits that control groups set. `groups` lists them as /proc/self/cgroup does, and `root` is where they
 * are mounted. */
#pragma once

#define CGROUP_ROOT "/sys/fs/cgroup"

struct cgroup_list {
    char text[2048];
};

struct cgroup_list cgroups_of_process(void);

/* The bytes that every group has left, and at most `room`. */
double cgroup_room(const char *root, const char *groups, double room);

/* The cores that every group's quota allows, rounded up, and at most `cores`. */
int cgroup_cores(const char *root, const char *groups, int cores);
