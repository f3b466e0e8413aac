/* The speed of a card's link, from a made-up sysfs. */
#include "devmem/cuda/slot.h"
#include "tests/support/check.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct port {
    const char *speed, *width, *vendor;
};

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* In GB/s. The ports run from the CPU down to the card, which sysfs lists by a symbolic link. */
static int link_through(enum attachment attachment, const struct port *ports)
{
    char root[] = "/tmp/ulms-slot-XXXXXX", path[256];
    assert_true(mkdtemp(root) && chdir(root) == 0);
    for (; ports->speed; ports++) {
        assert_true(mkdir("port", 0700) == 0 && chdir("port") == 0);
        write_file("max_link_speed", ports->speed);
        write_file("current_link_width", ports->width);
        write_file("vendor", ports->vendor ? ports->vendor : "0x8086");
    }
    struct device_properties card = {.pci_id = "0000:01:00.0", .memory_bandwidth = 272e9};
    assert_true(getcwd(path, sizeof path) && chdir(root) == 0 && symlink(path, card.pci_id) == 0);
    describe_slot(root, attachment, &card);
    assert_int_equal(nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    return (int)(card.link_bandwidth / 1e9);
}

#define LINK(attachment, ...) link_through(attachment, (struct port[]){__VA_ARGS__, {0}})

static const struct port gen3 = {"8.0 GT/s PCIe", "16", NULL}, gen5 = {"32.0 GT/s PCIe", "16", NULL},
                         token = {"2.5 GT/s PCIe", "1", NULL};

TEST(the_slowest_port_sets_the_speed)
{
    assert_int_equal(LINK(ATTACHED_BY_PCIE, gen5, gen5), 64);
    assert_int_equal(LINK(ATTACHED_BY_PCIE, gen3, gen5), 16);
    assert_int_equal(LINK(ATTACHED_BY_PCIE, gen5, gen3), 16);
    assert_int_equal(LINK(ATTACHED_BY_PCIE, {"16.0 GT/s PCIe", "4", NULL}, gen5, gen5, gen5), 8);
    assert_int_equal(LINK(ATTACHED_BY_PCIE, gen5, {"Unknown", "0", NULL}), 0);
}

TEST(a_hypervisors_ports_are_not_believed)
{
    assert_int_equal(LINK(ATTACHED_BY_PCIE, {"16.0 GT/s PCIe", "16", "0x1b36"}, gen5), 64);
    assert_int_equal(LINK(ATTACHED_BY_PCIE, token, gen5), 64);
}

TEST(superchips_do_not_use_their_pci_link)
{
    assert_int_equal(LINK(ATTACHED_BY_NVLINK, token, token), 450);
    assert_int_equal(LINK(ATTACHED_ON_CHIP, token, token), 136);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_slowest_port_sets_the_speed),
        cmocka_unit_test(a_hypervisors_ports_are_not_believed),
        cmocka_unit_test(superchips_do_not_use_their_pci_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
