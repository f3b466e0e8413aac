#include "perfdb/host/cpu.h"

#include "perfdb/model/arithmetic.h"
#include "perfdb/text/file.h"
#include "perfdb/text/number.h"

#include <stdio.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>

static void read_brand(char name[64])
{
    unsigned words[13] = {0};
    for (unsigned leaf = 0; leaf < 3; leaf++) {
        unsigned *part = words + (size_t)4 * leaf;
        __get_cpuid(0x80000002 + leaf, &part[0], &part[1], &part[2], &part[3]);
    }
    const char *brand = (const char *)words;
    brand += strspn(brand, " ");
    int length = (int)strlen(brand);
    while (length > 0 && brand[length - 1] == ' ')
        length--;
    if (length > 0)
        snprintf(name, 64, "%.*s", length, brand);
}

static void read_architecture(struct cpu_properties *cpu)
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    read_brand(cpu->name);
    __get_cpuid(1, &a, &b, &c, &d);
    cpu->vector_doubles = c & bit_AVX ? 4 : 2;
    cpu->operations = c & bit_FMA ? 4 : 2;
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX512F)
        cpu->vector_doubles = 8;
    if (__get_cpuid_count(0xb, 0, &a, &b, &c, &d) && (b & 0xffff) > 1)
        cpu->threads_per_core = 2;
    if (__get_cpuid(0x16, &a, &b, &c, &d))
        cpu->clock_hz = (a & 0xffff) * 1e6;
}
#else
static void read_architecture(struct cpu_properties *cpu)
{
    char model[32];
    if (file_read_start("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", model, sizeof model))
        snprintf(cpu->name, sizeof cpu->name, "Arm %.*s", (int)strcspn(model, "\n"), model);
    /* Server cores have four 128-bit pipes or two of 256 bits. */
    cpu->vector_doubles = 2;
    cpu->operations = 8;
}
#endif

/* 0 if the kernel does not say. */
static double clock_from_kernel(void)
{
    char text[512], field[32];
    double value = 0;
    const char *cursor = text;
    if (file_read_start("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", text, sizeof text) &&
        number_read(&cursor, &value))
        return 0.8e3 * value; /* all cores together stay below the top speed */
    cursor = field;
    if (file_read_start("/proc/cpuinfo", text, sizeof text) &&
        text_field(text, "cpu MHz", field, sizeof field))
        number_read(&cursor, &value);
    return value * 1e6;
}

struct cpu_properties cpu_properties_read(void)
{
    struct cpu_properties cpu = {.name = "unknown CPU", .threads_per_core = 1};
    cpu.online = (int)greater((double)sysconf(_SC_NPROCESSORS_ONLN), 1);
    read_architecture(&cpu);
    if (cpu.clock_hz == 0)
        cpu.clock_hz = clock_from_kernel();
    /* An idle or nominal clock says little about the clock under load. */
    cpu.clock_hz = lesser(greater(cpu.clock_hz, 2.2e9), 4.5e9);
    return cpu;
}
