// Starts the real CUDA runtime on the mock driver. It collects the driver's entries, through the hooks,
// before it gives up for want of the driver's private tables.
#include "tests/support/mock/mock.h"

int main()
{
    mock_open();
    void *memory = nullptr;
    printf("cudaMalloc = %d\n", cudaMalloc(&memory, 8));
}
