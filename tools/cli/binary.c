#include "tools/cli/binary.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>

#ifdef __x86_64__
#define THIS_MACHINE EM_X86_64
#else
#define THIS_MACHINE EM_AARCH64
#endif

struct image {
    const char *bytes;
    size_t size;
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
                   "gesv|getrf|potrf|posv|geqrf|gels|syevd|heevd|gesvd|gesdd)?(_)?(64_)",
                   name);
}

static void examine_section(struct image image, const Elf64_Shdr *section, const Elf64_Shdr *strings,
                            struct binary *binary)
{
    const void *table = table_at(image, section->sh_offset, section->sh_size);
    if (table && (section->sh_type == SHT_DYNSYM || section->sh_type == SHT_SYMTAB)) {
        const Elf64_Sym *symbols = table;
        for (size_t i = 0; i < section->sh_size / sizeof *symbols; i++)
            if (is_blas_routine(string_at(image, strings, symbols[i].st_name)))
                *(symbols[i].st_shndx == SHN_UNDEF ? &binary->imports_blas : &binary->contains_blas) = true;
    } else if (table && section->sh_type == SHT_DYNAMIC) {
        const Elf64_Dyn *entries = table;
        for (size_t i = 0; i < section->sh_size / sizeof *entries; i++) {
            if (entries[i].d_tag != DT_NEEDED)
                continue;
            const char *library = string_at(image, strings, entries[i].d_un.d_val);
            binary->dynamic = true;
            binary->needs_julia |= matches("libjulia*", library);
            binary->imports_blas |= matches("lib?(c|open|flexi)blas?(64|trampoline)?(_).so*", library);
        }
    }
}

struct binary binary_examine(const char *bytes, size_t size)
{
    struct image image = {bytes, size};
    const Elf64_Ehdr *header = table_at(image, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != THIS_MACHINE)
        return (struct binary){0};

    struct binary binary = {.native = true};
    const Elf64_Phdr *segments = table_at(image, header->e_phoff, header->e_phnum * sizeof *segments);
    for (int i = 0; segments && i < header->e_phnum; i++)
        binary.dynamic |= segments[i].p_type == PT_INTERP;
    const Elf64_Shdr *sections = table_at(image, header->e_shoff, header->e_shnum * sizeof *sections);
    for (int i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_link < header->e_shnum)
            examine_section(image, &sections[i], &sections[sections[i].sh_link], &binary);
    /* A stripped BLAS still holds the name that it gives to xerbla. */
    binary.contains_blas |= memmem(bytes, size, "DGEMM ", strlen("DGEMM ")) != NULL;
    return binary;
}
