#include "interpose/resolve/trampoline.h"

#include "interpose/resolve/objects.h"

#include <errno.h>

struct lookup {
    const void *inside;
    const char *name;
    void *found;
};

static void look_up(const struct objects *objects, void *context)
{
    struct lookup *lookup = context;
    const struct object *object = object_at(objects, (uintptr_t)lookup->inside);
    lookup->found = object ? object_find(object, lookup->name) : NULL;
}

static void *export_of(const void *inside, const char *name)
{
    struct lookup lookup = {inside, name, NULL};
    if (inside)
        objects_visit(look_up, &lookup);
    return lookup.found;
}

void *trampoline_of(const void *routine)
{
    return export_of(routine, "lbt_get_forward");
}

bool trampoline_leads_to_us(void *trampoline, const struct symbol *symbol, enum width width)
{
    enum { PLAIN_CONVENTION = 0 };
    const void *(*get_forward)(const char *name, int32_t integer_bits, int32_t convention) = trampoline;
    int saved_errno = errno;
    const void *target = get_forward(spell(spelling_plain(symbol->spelling), symbol->routine).text,
                                     width == WIDTH_64 ? 64 : 32, PLAIN_CONVENTION);
    bool ours = export_of(target, "ulms_version");
    errno = saved_errno;
    return ours;
}
