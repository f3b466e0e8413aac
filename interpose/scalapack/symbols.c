/* ScaLAPACK's symbols: the routines that can be gathered, those that make a grid, and pilaenv_. */
#include "dispatch/distributed/distributed.h"
#include "interpose/entry/entry.h"
#include "interpose/resolve/binding.h"
#include "interpose/resolve/search.h"

struct scalapack_symbol {
    enum distributed_routine routine;
    enum element element;
};

struct grid_call {
    const struct binding *binding;
    struct outgoing outgoing;
};

static void *find_beside(const void *binding, const char *name)
{
    return search_beside(((const struct binding *)binding)->real, name);
}

static void *search_message_library(const struct binding *binding, const char *unused)
{
    (void)unused;
    return binding->width == WIDTH_32 ? (void *)message_library_find(find_beside, binding) : NULL;
}

/* Finding it starts MPI, so only the making of a grid may be the first to ask. */
static _Atomic bool has_made_grid;

static const struct message_library *message_library_of(const struct binding *binding)
{
    return has_made_grid ? binding_remember(binding, "messages", search_message_library) : NULL;
}

static bool handle_routine(const struct binding *binding, struct arguments *arguments)
{
    const struct scalapack_symbol *symbol = binding->symbol->data;
    const struct message_library *library = message_library_of(binding);
    if (!library)
        return false;
    struct distributed_request request = {distributed_signature(symbol->routine, symbol->element),
                                          .real = binding->real};
    for (int place = 0; place < request.signature->count; place++)
        request.arguments[place] = argument_pointer(arguments, place);
    return dispatch_distributed(&request, library);
}

static void make_grid(void *context)
{
    const struct grid_call *call = context;
    outgoing_call(call->binding->real, &call->outgoing);
}

/* Each takes the context first. */
static bool handle_new_grid(const struct binding *binding, struct arguments *arguments)
{
    enum { MOST_WORDS = 5 };
    has_made_grid = true;
    const struct message_library *library = message_library_of(binding);
    struct grid_call call = {binding, outgoing_copy(arguments, MOST_WORDS)};
    return library && dispatch_new_grid(library, make_grid, &call, argument_pointer(arguments, 0));
}

static bool handle_panel_width(const struct binding *binding, struct arguments *arguments)
{
    (void)binding;
    if (!distributed_panel_width())
        return false;
    arguments->result = (uint64_t)distributed_panel_width();
    return true;
}

#define FORTRAN(...) EXPORT_HANDLED(SPELLING_FORTRAN, , _, __VA_ARGS__)
#define SYMBOL(name, routine, element) \
    static const struct scalapack_symbol routine_##name = {DISTRIBUTED_##routine, element}; \
    FORTRAN(name, handle_routine, &routine_##name)
#define COMPLEX(real, complex, ...) SYMBOL(pc##complex, real, ELEMENT_C) SYMBOL(pz##complex, real, ELEMENT_Z)
#define ALL(real, ...) \
    SYMBOL(ps##real, real, ELEMENT_S) SYMBOL(pd##real, real, ELEMENT_D) COMPLEX(real, __VA_ARGS__)

DISTRIBUTED_SOLVERS(ALL)
DISTRIBUTED_PRODUCTS(ALL)
HERMITIAN_PRODUCTS(COMPLEX)

FORTRAN(blacs_gridinit, handle_new_grid, NULL)
FORTRAN(blacs_gridmap, handle_new_grid, NULL)
FORTRAN(sl_init, handle_new_grid, NULL)
EXPORT_HANDLED(SPELLING_BARE, , , Cblacs_gridinit, handle_new_grid, NULL)
EXPORT_HANDLED(SPELLING_BARE, , , Cblacs_gridmap, handle_new_grid, NULL)
FORTRAN(pilaenv, handle_panel_width, NULL)
