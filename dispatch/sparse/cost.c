#include "dispatch/sparse/cost.h"

#include "dispatch/execute/move.h"
#include "dispatch/sparse/sparse.h"
#include "perfdb/model/arithmetic.h"

#include <stdio.h>

/* Calibration cannot count on MKL being there, so the CPU gets the benefit of the doubt: the share of
 * gemm's rate that SpMM reaches when the dense rows stay in cache. Times seen while running replace it. */
static const double CPU_SHARE_OF_GEMM = 1.0 / SPARSE_WEIGHT;

/* Until calibration has measured them. Column-major gathers waste most of each cache line, and a
 * transposed product scatters with atomic additions. */
static const double AWKWARD_SLOWDOWN = 4;
static const double SETUP_SECONDS = 0.3;

double sparse_matrix_bytes(const struct sparse_kernel *kernel)
{
    const struct csr *s = &kernel->s;
    return (double)(s->rows + 1 + s->entries) * (double)index_size(s->wide) +
           (double)s->entries * (double)element_size(kernel->element);
}

struct sample sparse_sample(const struct sparse_kernel *kernel)
{
    /* The kernels are bound by memory, so complex elements go by the double-precision samples. */
    double entries = (double)kernel->s.entries, width = (double)kernel->width;
    struct sample sample = {
        .size = {(double)kernel->s.rows, entries / (double)kernel->s.rows, width},
        .work = entries * width * (double)element_size(kernel->element),
    };
    snprintf(sample.name, sizeof sample.name, "%c%s%s%s", kernel->element == ELEMENT_S ? 's' : 'd',
             kernel->operation == SPARSE_SPMM ? "spmm" : "sddmm", kernel->row_major ? "" : "_col",
             kernel->trans == 'N' ? "" : "_trans");
    return sample;
}

static double gpu_kernel_seconds(const struct sparse_kernel *product, const struct processor *gpu,
                                 double streamed)
{
    struct sample sample = sparse_sample(product);
    double measured = measured_seconds(gpu, sample.name, sample.size, sample.work);
    if (measured > 0)
        return measured;
    double slowdown =
        (product->row_major ? 1 : AWKWARD_SLOWDOWN) * (product->trans == 'N' ? 1 : AWKWARD_SLOWDOWN);
    return gpu->latency + (sample.work * slowdown + streamed) / gpu->bandwidth;
}

struct prediction spmm_cost(const struct sparse_kernel *product, const struct machine *machine, int gpu)
{
    const struct host_model *host = &machine->host;
    const struct processor *device = &machine->gpus[gpu].processor;
    double entries = (double)product->s.entries, width = (double)product->width;
    double row_bytes = width * (double)element_size(product->element);
    double b = (double)sparse_b_rows(product) * row_bytes, c = (double)sparse_c_rows(product) * row_bytes;
    double old_c = scalar_is_zero(product->beta) ? 0 : c, s = sparse_matrix_bytes(product);
    double flops = entries * width * (element_is_complex(product->element) ? 8 : 2);

    /* The CPU reads only the rows of B that an entry names. */
    double cpu = greater(flops / (host->processor.flops[product->element] * CPU_SHARE_OF_GEMM),
                         (s + lesser(b, entries * row_bytes) + c) / host->processor.bandwidth);
    double index_check =
        (entries + 2 * (double)product->s.rows) * (double)index_size(product->s.wide) / host->thread_copy;
    double moves = move_seconds(machine, gpu, s + b + old_c, 0) + move_seconds(machine, gpu, 0, c) +
                   old_c / host->staged_untouched;
    double kernel = gpu_kernel_seconds(product, device, s + b + c);
    double on_host = host->call_overhead + index_check + moves;
    return (struct prediction){
        .cpu_seconds = host->processor.latency + cpu,
        .gpu_seconds = on_host + kernel,
        .card = {kernel, s + b + old_c, c},
        .cpu_joules = (host->processor.latency + cpu) * host->processor.watts,
        .gpu_joules = on_host * host->processor.watts + kernel * device->watts,
        .margin = SPMM_UNTRIED_MARGIN,
        .setup_seconds = measured_setup_seconds(device, SPARSE_SETUP_SAMPLE, SETUP_SECONDS),
    };
}
