#include "interpose/resolve/objects.h"

#include "devmem/process/forks.h"
#include "devmem/process/loader_locks.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { VERSION_HIDDEN = 0x8000 };

/* The loader relocates a dynamic section in place, unless it is read-only. */
static const void *dynamic_pointer(const struct object *object, const ElfW(Dyn) * entry)
{
    uintptr_t address = entry->d_un.d_ptr;
    return pointer_to(address < object->base ? object->base + address : address);
}

static void read_dynamic_section(struct object *object)
{
    const ElfW(Dyn) *soname = NULL;
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            object->symbols = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_STRTAB)
            object->strings = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_VERSYM)
            object->versions = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_GNU_HASH)
            object->gnu_hash = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_HASH)
            object->sysv_hash = dynamic_pointer(object, entry);
        else if (entry->d_tag == DT_SONAME)
            soname = entry;
    }
    if (soname && object->strings)
        object->soname = object->strings + soname->d_un.d_val;
}

/* Until the list is complete, `late` marks the end of its room. */
static int append_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    static const ElfW(Dyn) no_entries = {.d_tag = DT_NULL};
    struct objects *objects = context;
    if (objects->end == objects->late)
        return 1;
    struct object *object = objects->end++;
    *object = (struct object){.path = info->dlpi_name,
                              .soname = "",
                              .base = info->dlpi_addr,
                              .begin = UINTPTR_MAX,
                              .dynamic = &no_entries};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t begin = object->base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            object->dynamic = pointer_to(begin);
        if (segment->p_type == PT_LOAD && begin < object->begin)
            object->begin = begin;
        if (segment->p_type == PT_LOAD && begin + segment->p_memsz > object->end)
            object->end = begin + segment->p_memsz;
    }
    read_dynamic_section(object);
    return 0;
}

/* The name of the dependency in a dynamic entry, or NULL for other entries. */
static const char *dependency_name(const struct object *object, const ElfW(Dyn) * entry)
{
    return entry->d_tag == DT_NEEDED ? object->strings + entry->d_un.d_val : NULL;
}

static bool is_named(const struct object *object, const char *name)
{
    return !strcmp(object->soname, name) || !strcmp(basename(object->path), basename(name));
}

static struct object *dependency(const struct objects *objects, const struct object *object,
                                 const ElfW(Dyn) * entry)
{
    const char *name = dependency_name(object, entry);
    for (struct object *other = objects->begin; name && other < objects->end; other++)
        if (is_named(other, name))
            return other;
    return NULL;
}

/* Preloaded libraries lie between the program and its dependencies, so they are swept up too. */
static struct object *first_late_object(const struct objects *objects)
{
    struct object *last = objects->begin;
    for (const struct object *object = objects->begin; object <= last; object++)
        for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
            struct object *needed = dependency(objects, object, entry);
            if (needed && needed > last)
                last = needed;
        }
    return last + 1;
}

static int count_object(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info, (void)size;
    ++*(size_t *)count;
    return 0;
}

struct visitor {
    void (*visit)(const struct objects *objects, void *context);
    void *context;
    bool visited;
};

static void visit_list(loader_iterator *iterate, void *context)
{
    struct visitor *visitor = context;
    size_t count = 1;
    iterate(count_object, &count);
    struct objects objects = {.begin = calloc(count, sizeof(struct object))};
    if (!objects.begin)
        return;
    objects.end = objects.begin;
    objects.late = objects.begin + count;
    iterate(append_object, &objects);
    objects.late = first_late_object(&objects);
    visitor->visit(&objects, visitor->context);
    visitor->visited = true;
    free(objects.begin);
}

/* A child forked during a visit would inherit the loader's lock, held for ever. */
static pthread_mutex_t visiting = PTHREAD_MUTEX_INITIALIZER;

static void hold_visits(void)
{
    pthread_mutex_lock(&visiting);
}

static void allow_visits(void)
{
    pthread_mutex_unlock(&visiting);
}

AROUND_FORK(FORK_OBJECT_VISITS, hold_visits, allow_visits, allow_visits)

bool objects_visit(void (*visit)(const struct objects *objects, void *context), void *context)
{
    struct visitor visitor = {visit, context, false};
    hold_visits();
    loader_with_list(visit_list, &visitor);
    allow_visits();
    return visitor.visited;
}

void objects_await_visits(void)
{
    hold_visits();
    allow_visits();
}

struct object *object_at(const struct objects *objects, uintptr_t address)
{
    for (struct object *object = objects->begin; object < objects->end; object++)
        if (address >= object->begin && address < object->end)
            return object;
    return NULL;
}

static bool has_name(const struct object *object, uint32_t index, const char *name)
{
    return !strcmp(object->strings + object->symbols[index].st_name, name);
}

static bool defines(const struct object *object, uint32_t index, const char *name)
{
    bool hidden = object->versions && object->versions[index] & VERSION_HIDDEN;
    return object->symbols[index].st_shndx != SHN_UNDEF && !hidden && has_name(object, index, name);
}

/* The two hash tables of the ELF format. Both look-ups give a symbol's index, or 0. */
static uint32_t gnu_lookup(const struct object *object, const char *name)
{
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    const uint32_t *table = object->gnu_hash;
    uint32_t bucket_count = table[0], first_hashed = table[1];
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t *chains = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if (defines(object, index, name))
            return index;
        if (chains[index - first_hashed] & 1)
            break;
    }
    return 0;
}

static uint32_t sysv_lookup(const struct object *object, const char *name)
{
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = object->sysv_hash[0];
    const uint32_t *buckets = object->sysv_hash + 2, *chains = buckets + bucket_count;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(object, index, name))
        index = chains[index];
    return index;
}

static uint32_t lookup(const struct object *object, const char *name)
{
    return object->gnu_hash ? gnu_lookup(object, name) : object->sysv_hash ? sysv_lookup(object, name) : 0;
}

void *object_find(const struct object *object, const char *name)
{
    uint32_t index = lookup(object, name);
    if (!index)
        return NULL;
    const ElfW(Sym) *symbol = &object->symbols[index];
    void *address = pointer_to(object->base + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
        return address;
    void *(*choose)(unsigned long) = address;
    return choose(getauxval(AT_HWCAP));
}

bool object_imports(const struct object *object, const char *name)
{
    /* The GNU table's second word ends the unhashed symbols; the older table's counts them all. */
    const uint32_t *table = object->gnu_hash ? object->gnu_hash : object->sysv_hash;
    for (uint32_t index = 1; table && index < table[1]; index++)
        if (object->symbols[index].st_shndx == SHN_UNDEF && has_name(object, index, name))
            return true;
    return false;
}

static bool depends_on(const struct object *object, const struct object *other)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
        const char *name = dependency_name(object, entry);
        if (name && is_named(other, name))
            return true;
    }
    return false;
}

struct object *object_root(const struct objects *objects, struct object *object)
{
    for (struct object *earlier = object; earlier > objects->late;)
        if (depends_on(--earlier, object))
            object = earlier;
    return object;
}

struct object *scope_find(const struct objects *objects, struct object *root, const char *name,
                          bool (*accept)(const struct objects *objects, const struct object *object))
{
    for (struct object *object = objects->begin; object < objects->end; object++) {
        object->in_scope = object == root;
        object->next_in_scope = NULL;
    }
    struct object *last = root;
    for (struct object *object = root; object; object = object->next_in_scope) {
        if (lookup(object, name) && accept(objects, object))
            return object;
        for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
            struct object *needed = dependency(objects, object, entry);
            if (needed && !needed->in_scope) {
                needed->in_scope = true;
                last = last->next_in_scope = needed;
            }
        }
    }
    return NULL;
}
