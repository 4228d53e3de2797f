#include "tracer/device/cuda/releases.h"

#include "base/array.h"

/* CUDA 12.6 has one version for all its updates, though only Update 2 and later lose times. */
static const struct {
    uint32_t first, fixed;
    const char *description;
} faults[] = {
    [NBP_CUPTI_HIDES_STALLS] = {0, 22, "it does not report a launch that waits for a full queue"},
    [NBP_CUPTI_MISNUMBERS_GRAPHS] =
        {0, 130101,
         "it can tie a graph's work to the wrong launch, so nbprof goes "
         "by the order of the launches"},
    [NBP_CUPTI_LOSES_TIMES] = {24, 130100,
                               "it can lose kernels' times once torch.profiler has run"},
    [NBP_CUPTI_DEADLOCKS_ON_DISABLE] = {130000, 130001,
                                        "it can deadlock when it stops tracing kernels, so nbprof "
                                        "leaves that on, which slows later launches"},
    [NBP_CUPTI_CRASHES_ALONE] = {130200, 130300,
                                 "it crashes without a driver that suits it, so nbprof tries it in "
                                 "a child process first"},
};

bool nbp_cupti_has_fault(uint32_t version, nbp_cupti_fault fault) {
    return faults[fault].first <= version && version < faults[fault].fixed;
}

void nbp_cupti_name_release(uint32_t version, nbp_text *name) {
    static const char *const of_cuda_12[] = {"12.0 or 12.1", "12.0 or 12.1", "12.2",         "12.3",
                                             "12.4",         "12.5",         "12.6",         "12.7",
                                             "12.8",         "12.9",         "12.9 Update 1"};
    if (version - NBP_CUPTI_12_0 < NBP_COUNT(of_cuda_12)) {
        nbp_text_format(name, "CUPTI %s", of_cuda_12[version - NBP_CUPTI_12_0]);
    } else if (version < 130000) {
        nbp_text_format(name, "CUPTI version %u", version);
    } else {
        nbp_text_format(name, "CUPTI %u.%u", version / 10000, version / 100 % 100);
        if (version % 100) {
            nbp_text_format(name, " Update %u", version % 100);
        }
    }
}

void nbp_cupti_describe_faults(uint32_t version, nbp_text *text) {
    for (size_t fault = 0; fault < NBP_COUNT(faults); fault++) {
        if (nbp_cupti_has_fault(version, (nbp_cupti_fault)fault)) {
            nbp_text_format(text, ". Known fault: %s", faults[fault].description);
        }
    }
}
