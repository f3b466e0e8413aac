/* Stands in for a product that would take minutes, and prints how wide its panels would be. */
#include <stdio.h>

int pilaenv_(const int *context, const char *type, size_t length);
void pzgemm_(void);

void pzgemm_(void)
{
    printf("width %d\n", pilaenv_(&(int){0}, "Z", 1));
}
