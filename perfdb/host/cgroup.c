#include "perfdb/host/cgroup.h"

#include "perfdb/model/arithmetic.h"
#include "perfdb/text/file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const double unlimited = 1e30;

struct controller {
    const char *entry, *mount;
    double (*limit)(const char *folder);
};

struct cgroup_list cgroups_of_process(void)
{
    struct cgroup_list list = {""};
    file_read_start("/proc/self/cgroup", list.text, sizeof list.text);
    return list;
}

static double room_in(const char *folder, const char *limit_file, const char *used_label)
{
    double limit = file_number(folder, limit_file, "");
    return limit > 0 ? limit - file_number(folder, "memory.stat", used_label) : unlimited;
}

static double room_v1(const char *folder)
{
    return room_in(folder, "memory.limit_in_bytes", "total_rss ");
}

static double room_v2(const char *folder)
{
    return room_in(folder, "memory.max", "anon ");
}

/* A quota of "max" or -1 is none. */
static double cores_of(double quota, double period)
{
    return quota > 0 && period > 0 ? quota / period : unlimited;
}

static double cores_v1(const char *folder)
{
    return cores_of(file_number(folder, "cpu.cfs_quota_us", ""),
                    file_number(folder, "cpu.cfs_period_us", ""));
}

static double cores_v2(const char *folder)
{
    char path[PATH_MAX], text[64], *period = NULL;
    if (snprintf(path, sizeof path, "%s/cpu.max", folder) >= PATH_MAX ||
        !file_read_start(path, text, sizeof text))
        return unlimited;
    double quota = (double)strtoll(text, &period, 10);
    return cores_of(quota, (double)strtoll(period, NULL, 10));
}

/* Every ancestor's limit applies too. In a container the group's own folder may be hidden. */
static double tightest(const char *root, const char *groups, const struct controller *controller,
                       double limit)
{
    for (; controller->entry; controller++) {
        const char *group = strstr(groups, controller->entry);
        if (!group)
            continue;
        group += strlen(controller->entry);
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s%.*s", root, controller->mount, (int)strcspn(group, "\n"),
                 group);
        for (char *end = strchr(folder, '\0'); end >= folder + strlen(root); end = strrchr(folder, '/')) {
            *end = '\0';
            limit = lesser(limit, controller->limit(folder));
        }
    }
    return limit;
}

double cgroup_room(const char *root, const char *groups, double room)
{
    static const struct controller controllers[] = {
        {":memory:", "/memory", room_v1}, {"0::", "", room_v2}, {0}};
    return tightest(root, groups, controllers, room);
}

int cgroup_cores(const char *root, const char *groups, int cores)
{
    static const struct controller controllers[] = {{":cpu:", "/cpu", cores_v1},
                                                    {":cpu,cpuacct:", "/cpu", cores_v1},
                                                    {":cpuacct,cpu:", "/cpu", cores_v1},
                                                    {"0::", "", cores_v2},
                                                    {0}};
    double allowed = tightest(root, groups, controllers, cores);
    return (int)allowed + ((int)allowed < allowed);
}
