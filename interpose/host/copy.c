#include "interpose/host/copy.h"

bool handle_strided_copy(const struct binding *binding, const struct arguments *arguments,
                         enum element element)
{
    enum { N, X, INCX, Y, INCY };
    bool cblas = spelling_is_cblas(binding->spelling);
    return call_is_from_program() &&
           strided_copy_spread(
               argument_integer(arguments, N, cblas, binding->width), argument_pointer(arguments, X),
               argument_integer(arguments, INCX, cblas, binding->width), argument_pointer(arguments, Y),
               argument_integer(arguments, INCY, cblas, binding->width), element);
}
