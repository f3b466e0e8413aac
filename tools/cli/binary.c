#include "tools/cli/binary.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __x86_64__
#define THIS_MACHINE EM_X86_64
#else
#define THIS_MACHINE EM_AARCH64
#endif

struct image {
    const char *bytes;
    size_t size;
    const Elf64_Shdr *sections;
    size_t section_count;
};

/* NULL unless the table lies within the file. */
static const void *table_at(struct image image, size_t offset, size_t bytes)
{
    return offset % 8 == 0 && offset <= image.size && bytes <= image.size - offset ? image.bytes + offset
                                                                                   : NULL;
}

static const char *string_at(struct image image, const Elf64_Shdr *strings, size_t index)
{
    size_t offset = strings->sh_offset + index;
    return offset < image.size && memchr(image.bytes + offset, '\0', image.size - offset)
               ? image.bytes + offset
               : "";
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool is_blas_routine(const char *name)
{
    return matches("?(scipy_)@(cblas_|LAPACKE_|)[sdcz]@(gemm|symm|hemm|syrk|herk|syr2k|her2k|trmm|trsm|gemv|"
                   "gesv|getrf|potrf|posv|geqrf|gels|@(sy|he)@(ev|gv)?([drx])|geev|gesvd|gesdd)?(_)?(64_)",
                   name);
}

/* The section that holds this one's names or symbols; an empty one if there is none. */
static const Elf64_Shdr *linked_section(struct image image, const Elf64_Shdr *section)
{
    static const Elf64_Shdr empty;
    return section->sh_link < image.section_count ? &image.sections[section->sh_link] : &empty;
}

static const char *symbol_name(struct image image, const Elf64_Shdr *section, size_t index)
{
    const Elf64_Sym *symbols = table_at(image, section->sh_offset, section->sh_size);
    return symbols && index < section->sh_size / sizeof *symbols
               ? string_at(image, linked_section(image, section), symbols[index].st_name)
               : "";
}

static void examine_section(struct image image, const Elf64_Shdr *section, struct binary *binary)
{
    const void *table = table_at(image, section->sh_offset, section->sh_size);
    const Elf64_Shdr *linked = linked_section(image, section);
    if (table && (section->sh_type == SHT_DYNSYM || section->sh_type == SHT_SYMTAB)) {
        const Elf64_Sym *symbols = table;
        for (size_t i = 0; i < section->sh_size / sizeof *symbols; i++) {
            const char *name = symbol_name(image, section, i);
            bool defined = symbols[i].st_shndx != SHN_UNDEF;
            if (is_blas_routine(name))
                *(defined ? &binary->contains_blas : &binary->imports_blas) = true;
            binary->contains_dqrdc2 |= defined && strcmp(name, "dqrdc2_") == 0;
        }
    } else if (table && section->sh_type == SHT_RELA) {
        const Elf64_Rela *relocations = table;
        for (size_t i = 0; i < section->sh_size / sizeof *relocations; i++)
            binary->loader_binds_dqrdc2 |=
                strcmp(symbol_name(image, linked, ELF64_R_SYM(relocations[i].r_info)), "dqrdc2_") == 0;
    } else if (table && section->sh_type == SHT_DYNAMIC) {
        const Elf64_Dyn *entries = table;
        for (size_t i = 0; i < section->sh_size / sizeof *entries; i++) {
            if (entries[i].d_tag != DT_NEEDED)
                continue;
            const char *library = string_at(image, linked, entries[i].d_un.d_val);
            binary->dynamic = true;
            binary->needs_julia |= matches("libjulia*", library);
            binary->imports_blas |= matches("lib?(c|open|flexi)blas?(64|trampoline)?(_).so*", library);
        }
    }
}

static void examine_elf(const char *bytes, size_t size, struct binary *binary)
{
    struct image image = {.bytes = bytes, .size = size};
    const Elf64_Ehdr *header = table_at(image, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != THIS_MACHINE)
        return;

    binary->native = true;
    const Elf64_Phdr *segments = table_at(image, header->e_phoff, header->e_phnum * sizeof *segments);
    for (int i = 0; segments && i < header->e_phnum; i++)
        binary->dynamic |= segments[i].p_type == PT_INTERP;
    image.sections = table_at(image, header->e_shoff, header->e_shnum * sizeof *image.sections);
    image.section_count = image.sections ? header->e_shnum : 0;
    for (size_t i = 0; i < image.section_count; i++)
        examine_section(image, &image.sections[i], binary);
    /* A stripped BLAS still holds the name that it gives to xerbla. */
    binary->contains_blas |= memmem(bytes, size, "DGEMM ", strlen("DGEMM ")) != NULL;
}

static void read_interpreter(const char *bytes, size_t size, char interpreter[PATH_MAX])
{
    char *line = strndupa(bytes + 2, (size < PATH_MAX ? size : PATH_MAX) - 2), *rest;
    line[strcspn(line, "\r\n")] = '\0';
    const char *word = strtok_r(line, " \t", &rest);
    if (word && strcmp(basename(word), "env") == 0)
        while ((word = strtok_r(NULL, " \t", &rest)) && (*word == '-' || strchr(word, '=')))
            continue;
    snprintf(interpreter, PATH_MAX, "%s", word ? word : "");
}

struct binary binary_examine(const char *path)
{
    int file = open(path, O_RDONLY | O_NONBLOCK);
    struct stat status;
    char *bytes = MAP_FAILED;
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 2)
        bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (file >= 0)
        close(file);
    if (bytes == MAP_FAILED)
        return (struct binary){0};

    struct binary binary = {.readable = true,
                            .sets_id = status.st_mode & (S_ISUID | S_ISGID),
                            .script = memcmp(bytes, "#!", 2) == 0};
    if (binary.script)
        read_interpreter(bytes, status.st_size, binary.interpreter);
    else
        examine_elf(bytes, status.st_size, &binary);
    munmap(bytes, status.st_size);
    return binary;
}
