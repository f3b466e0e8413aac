#include "devmem/backend/needs.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

static bool read_at(int file, void *to, size_t bytes, uint64_t offset)
{
    return pread(file, to, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool read_section(int file, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
    return index < header->e_shnum &&
           read_at(file, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

static bool lists(int file, const Elf64_Shdr *dynamic, const Elf64_Shdr *strings, const char *pattern)
{
    Elf64_Dyn entry;
    for (uint64_t at = dynamic->sh_offset; read_at(file, &entry, sizeof entry, at) && entry.d_tag != DT_NULL;
         at += sizeof entry) {
        char name[128] = "";
        if (entry.d_tag == DT_NEEDED &&
            pread(file, name, sizeof name - 1, (off_t)(strings->sh_offset + entry.d_un.d_val)) > 0 &&
            fnmatch(pattern, name, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

static bool file_needs(int file, const char *pattern)
{
    Elf64_Ehdr header;
    if (!read_at(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    Elf64_Shdr section, strings;
    for (size_t i = 0; read_section(file, &header, i, &section); i++)
        if (section.sh_type == SHT_DYNAMIC)
            return read_section(file, &header, section.sh_link, &strings) &&
                   lists(file, &section, &strings, pattern);
    return false;
}

bool library_needs(const char *path, const char *pattern)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return false;
    bool needs = file_needs(file, pattern);
    close(file);
    return needs;
}
