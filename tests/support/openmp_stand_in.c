/* An OpenMP runtime, and with USER a library that needs it. Only their names and that need matter. */
#ifdef USER
extern const int runtime;
const int *const needed = &runtime;
#else
__attribute__((visibility("default"))) const int runtime = 0;
#endif
