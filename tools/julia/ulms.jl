"""
Sends Julia's BLAS and LAPACK calls to ULMS. `ulms run julia` loads this file; a running Julia can `include` it.
`ULMS.disable()` and `ULMS.enable()` switch it off and on.
"""
module ULMS

# This code runs once, so compiling it would only delay the start.
Base.Experimental.@compiler_options compile=min optimize=0 infer=false

using Libdl: dlopen
using LinearAlgebra: BLAS

find(library, name) = ccall(:dlsym, Ptr{Cvoid}, (Ptr{Cvoid}, Cstring), library, name)

"The preloaded library, or else the one that this file was installed with."
function library()
    process = dlopen("")
    return find(process, "ulms_version") == C_NULL ? dlopen(joinpath(@__DIR__, "..", "libulms.so")) : process
end

# ULMS leaves calls to the first library with OpenBLAS's names, which must not displace a faster one.
function has_wide_openblas()
    found = false
    for loaded in BLAS.get_config().loaded_libs
        loaded.interface == :ilp64 || continue
        occursin("libopenblas", loaded.libname) || return false
        found = true
    end
    return found
end

function enable()
    if !has_wide_openblas() && !haskey(ENV, "ULMS_CPU_BLAS")
        @warn "ULMS stays off: Julia's BLAS is not OpenBLAS with 64-bit integers. Name it in ULMS_CPU_BLAS."
        return
    end
    ulms = library()
    for routine in BLAS.get_config().exported_symbols
        ours = find(ulms, routine * "64_")
        ours == C_NULL || BLAS.lbt_set_forward(routine, ours, :ilp64)
    end
end

function disable()
    for loaded in BLAS.get_config().loaded_libs
        loaded.interface == :ilp64 && BLAS.lbt_forward(loaded.libname)
    end
end

enable()

end
