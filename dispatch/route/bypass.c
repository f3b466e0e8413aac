/* Admission for calls that do not go through route(). */
#include "dispatch/route/admission.h"
#include "dispatch/route/experience.h"

_Thread_local bool inside_cpu_lapack __attribute__((tls_model("initial-exec")));

const char *gate_admit(const struct bid *bid)
{
    static const struct operation_kind plain;
    struct operation operation = {&plain, .router = process_router(), .bid = *bid};
    const char *reason = NULL;
    const struct machine *machine = gate_machine(&reason);
    if (machine && !gate_waits_for_gpus(gate_settings()))
        reason =
            engine_state() == ENGINE_READY ? admit_to_gpus(&operation) : admit_start(&operation, machine);
    return reason || gate_engine() ? reason : gate_unavailable();
}

bool experience_doubts_cpu(unsigned runs)
{
    unsigned pair = runs & ~1U;
    return __builtin_popcount(pair) == 1 && __builtin_ctz(pair) % 2 == 0;
}
