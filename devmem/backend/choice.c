#include "devmem/backend/choice.h"

#include <dlfcn.h>

/* The little of the driver's interface that is needed before any back end is open. Success is 0. */
enum { ATTRIBUTE_CAPABILITY_MAJOR = 75, ATTRIBUTE_CAPABILITY_MINOR = 76 };

/* Turing. CUDA 13 dropped Volta and older. */
enum { OLDEST_CAPABILITY_OF_CUDA_13 = 75 };

static bool has_card_before(void *driver, int capability)
{
    int (*initialise)(unsigned flags) = dlsym(driver, "cuInit");
    int (*get_card)(int *card, int ordinal) = dlsym(driver, "cuDeviceGet");
    int (*get_attribute)(int *value, int attribute, int card) = dlsym(driver, "cuDeviceGetAttribute");
    if (!initialise || !get_card || !get_attribute || initialise(0) != 0)
        return false;
    for (int ordinal = 0, card, major, minor; get_card(&card, ordinal) == 0; ordinal++)
        if (get_attribute(&major, ATTRIBUTE_CAPABILITY_MAJOR, card) == 0 &&
            get_attribute(&minor, ATTRIBUTE_CAPABILITY_MINOR, card) == 0 && 10 * major + minor < capability)
            return true;
    return false;
}

int cuda_newest_usable(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*get_version)(int *version) = driver ? dlsym(driver, "cuDriverGetVersion") : 0;
    int version = 0;
    if (!get_version || get_version(&version) != 0 || version / 1000 < NEWEST_CUDA)
        return OLDEST_CUDA;
    return has_card_before(driver, OLDEST_CAPABILITY_OF_CUDA_13) ? OLDEST_CUDA : NEWEST_CUDA;
}

void *back_end_with_best_libraries(void *const modules[], int count)
{
    for (int place = 0; count > 1 && place < LIBRARY_PLACES; place++) {
        for (int i = 0; i < count; i++) {
            __typeof__(ulms_has_libraries) *has_libraries = dlsym(modules[i], "ulms_has_libraries");
            if (has_libraries && has_libraries(place))
                return modules[i];
        }
    }
    return modules[0];
}
