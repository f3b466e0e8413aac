#include "interpose/resolve/search.h"

#include "interpose/resolve/loader.h"
#include "interpose/resolve/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/types.h>

/* Also how one copy of this library knows another. */
__attribute__((visibility("default"))) const char ulms_version[] = ULMS_VERSION;

/* Libraries that were found to send their calls to us, by their dynamic sections. */
static const void *_Atomic switchers[16];

bool search_exclude(const void *library)
{
    for (size_t i = 0; i < sizeof switchers / sizeof *switchers; i++)
        if (atomic_compare_exchange_strong(&switchers[i], &(const void *){NULL}, library))
            return true;
    return false;
}

static bool is_excluded(const struct object *object)
{
    for (size_t i = 0; i < sizeof switchers / sizeof *switchers; i++)
        if (switchers[i] == object->dynamic)
            return true;
    return false;
}

static bool is_trampoline(const struct object *object)
{
    return object_find(object, "lbt_forward");
}

/* Whatever precedes us in the global scope and still lets a call through is itself forwarding to us. So may
 * be a libblastrampoline that was loaded before us, for any one routine and from any moment on. */
static bool may_provide(const struct objects *objects, const struct object *object)
{
    const struct object *self = object_at(objects, (uintptr_t)may_provide);
    return !(object < self && (self < objects->late || is_trampoline(object))) && !is_excluded(object) &&
           !object_find(object, "ulms_version");
}

/* Most of libblastrampoline's names return without computing, so it serves only those who link to it. */
static bool may_serve_strangers(const struct objects *objects, const struct object *object)
{
    return may_provide(objects, object) && !is_trampoline(object);
}

static struct definition definition_in(const struct object *object, const char *name)
{
    return object ? (struct definition){object_find(object, name), object->dynamic} : (struct definition){0};
}

static const struct object *first_provider(const struct objects *objects, const struct object *end,
                                           const char *name, const struct object *except)
{
    for (const struct object *object = objects->begin; object < end; object++)
        if (object != except && object_find(object, name) && may_serve_strangers(objects, object))
            return object;
    return NULL;
}

struct search {
    const char *name;
    uintptr_t address;
    struct search_result result;
    bool global_scope_matters;
    bool (*accept)(const struct objects *objects, const struct object *object);
};

/* After a tail call the return address is not in the caller, which may be anyone who imports the name. */
static void search_importers(const struct objects *objects, struct search *search)
{
    struct search_result *result = &search->result;
    for (struct object *object = objects->late; object < objects->end; object++) {
        if (!object_imports(object, search->name))
            continue;
        struct definition definition = definition_in(
            scope_find(objects, object_root(objects, object), search->name, may_serve_strangers),
            search->name);
        if (!result->found.address)
            result->found = definition;
        else if (definition.address && definition.address != result->found.address)
            result->rival = definition;
    }
}

static void search_scopes(const struct objects *objects, void *context)
{
    struct search *search = context;
    struct search_result *result = &search->result;
    const char *name = search->name;
    const struct object *provider = first_provider(objects, objects->late, name, NULL);
    if (provider) {
        *result = (struct search_result){
            .found = definition_in(provider, name), .permanent = true, .size = UINTPTR_MAX};
        return;
    }
    struct object *caller = object_at(objects, search->address);
    if (caller) {
        result->begin = caller->begin;
        result->size = caller->end - caller->begin;
        struct object *root = object_root(objects, caller);
        /* libblastrampoline itself calls us only to try us out as its back end. */
        provider = scope_find(objects, root, name, is_trampoline(caller) ? may_serve_strangers : may_provide);
        if (provider) {
            result->found = definition_in(provider, name);
            search->global_scope_matters = first_provider(objects, root, name, provider);
            return;
        }
    }
    if (!caller || !object_imports(caller, name))
        search_importers(objects, search);
    provider = first_provider(objects, objects->end, name, NULL);
    result->by_scan = !result->found.address;
    if (result->by_scan)
        result->found = definition_in(provider, name);
    search->global_scope_matters =
        provider && (result->by_scan || first_provider(objects, objects->end, name, provider));
}

static void adopt_global(const struct objects *objects, void *context)
{
    struct search *search = context;
    const struct object *provider = object_at(objects, search->address);
    if (provider && may_serve_strangers(objects, provider)) {
        search->result.found = definition_in(provider, search->name);
        search->result.rival = (struct definition){0};
        search->result.by_scan = false;
    }
}

struct search_result search_for_caller(const char *name, uintptr_t return_address)
{
    /* Generated code belongs to no object: its page stands in for one. */
    const uintptr_t page = 4096;
    struct search search = {
        .name = name, .address = return_address, .result = {.begin = return_address & -page, .size = page}};
    if (!objects_visit(search_scopes, &search)) {
        void *next = dlsym(RTLD_NEXT, name);
        return (struct search_result){.found = {next, next}};
    }
    /* Only the loader knows which libraries were opened with RTLD_GLOBAL. */
    if (search.global_scope_matters) {
        search.address = loader_find_global(name);
        objects_visit(adopt_global, &search);
    }
    return search.result;
}

struct rivalry {
    const char *name;
    bool only_us;
};

static void look_for_rivals(const struct objects *objects, void *context)
{
    struct rivalry *rivalry = context;
    rivalry->only_us = object_find(object_at(objects, (uintptr_t)look_for_rivals), rivalry->name) &&
                       !first_provider(objects, objects->end, rivalry->name, NULL);
}

bool search_finds_only_us(const char *name)
{
    struct rivalry rivalry = {name, false};
    objects_visit(look_for_rivals, &rivalry);
    return rivalry.only_us;
}

/* A calling library that has the routine itself. */
struct owner {
    const char *name;
    uintptr_t address;
    const void *library; /* NULL if the caller is none */
    bool precedes_us;
    ssize_t (*list_back_ends)(char *name, size_t size, ssize_t index); /* FlexiBLAS's; with NULL, it counts */
};

static void find_owner(const struct objects *objects, void *context)
{
    struct owner *owner = context;
    const struct object *caller = object_at(objects, owner->address);
    if (!caller || !object_find(caller, owner->name) || !may_serve_strangers(objects, caller))
        return;
    owner->library = caller->dynamic;
    owner->precedes_us = caller < object_at(objects, (uintptr_t)find_owner);
    owner->list_back_ends = object_find(caller, "flexiblas_list_loaded");
}

/* Any BLAS may call its own routines by name. But if the name does not lead to us, the library has opened us
 * and taken the address. Where we are preloaded, only the library can say that it is not ready. */
const void *search_trying_switcher(const char *name, uintptr_t return_address)
{
    struct owner owner = {.name = name, .address = return_address};
    objects_visit(find_owner, &owner);
    bool trying = (owner.list_back_ends && owner.list_back_ends(NULL, 0, 0) == 0) ||
                  (owner.precedes_us && loader_passes_us_by(name));
    return trying ? owner.library : NULL;
}

static void search_one_scope(const struct objects *objects, void *context)
{
    struct search *search = context;
    struct object *library = object_at(objects, search->address);
    search->result.found =
        definition_in(scope_find(objects, library, search->name, search->accept), search->name);
}

static struct definition search_from(struct search search)
{
    if (search.address)
        objects_visit(search_one_scope, &search);
    return search.result.found;
}

struct definition search_library(uintptr_t inside, const char *name)
{
    return search_from((struct search){.name = name, .address = inside, .accept = may_serve_strangers});
}

void *search_beside(const void *routine, const char *name)
{
    return search_from((struct search){.name = name, .address = (uintptr_t)routine, .accept = may_provide})
        .address;
}
