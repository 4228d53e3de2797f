#include "tracer/layers/torch/layout.h"

#include "tracer/layers/torch/arguments.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WORD_BYTES = 8,
    SEARCHED_WORDS = 96,
    SAMPLE_INTEGER = 123456789,
    SAMPLE_ARGUMENTS = NBP_VALUE_KINDS + 1,
};

static const uint64_t sample_sizes[] = {3, 7, 11, 13}; /* their count comes first */
static const char sample_label[] =
    "nbprof(123456789, int16[7, 11, 13], None, True, 0.5, (1+2j), 'text', meta, [1, 2], "
    "(3, 4, 5, 6), (float64[1, 2, 1, 2, 1, 2], False))";

static struct {
    nbp_torch_layout layout;
    int pipe[2];
    uint64_t sample_words[SEARCHED_WORDS];
    bool reads_arguments, reads_nodes;
} trial;

/* The kernel refuses to write from a bad address. Unlike process_vm_readv, no sandbox forbids it.
 * The search reads past the end of torch's objects, whose sizes are unknown. That is safe here, so
 * the call goes around the write() that a sanitizer would check. */
static uint64_t load_safely(uintptr_t address) {
    uint64_t word = 0;
    ssize_t size_bytes = syscall(SYS_write, trial.pipe[1], address, sizeof word);
    return size_bytes > 0 && read(trial.pipe[0], &word, sizeof word) == sizeof word ? word : 0;
}

static void load_words(uint64_t words[SEARCHED_WORDS], uintptr_t address) {
    for (size_t at = 0; at < SEARCHED_WORDS; at++) {
        words[at] = load_safely(address + at * WORD_BYTES);
    }
}

static void learn_tensors(uintptr_t tensor) {
    uint64_t words[SEARCHED_WORDS];
    load_words(words, tensor);
    const char *found = memmem(words, sizeof words, sample_sizes, sizeof sample_sizes);
    trial.layout.sizes_offset = found ? (size_t)(found - (const char *)words) : 0;
}

static void learn_arguments(const void *record) {
    const uint64_t *words = trial.sample_words;
    load_words(trial.sample_words, (uintptr_t)record);
    size_t at = 1;
    while (words[at + 1] != SAMPLE_ARGUMENTS || load_safely(words[at]) != SAMPLE_INTEGER) {
        if (++at == SEARCHED_WORDS - 1) {
            return;
        }
    }
    trial.layout.inputs_offset = at * WORD_BYTES;
    for (size_t kind = 0; kind < NBP_VALUE_KINDS; kind++) {
        trial.layout.tags[kind] =
            (uint32_t)load_safely(words[at] + kind * NBP_VALUE_BYTES + WORD_BYTES);
    }
    learn_tensors(load_safely(words[at] + (size_t)NBP_VALUE_TENSOR * NBP_VALUE_BYTES));
    nbp_label label;
    nbp_label_set(&label, trial.layout.api.name_of(record));
    nbp_torch_add_arguments(&label, &trial.layout, record, true);
    trial.reads_arguments = strcmp(label.text, sample_label) == 0;
}

/* The forward thread's number is the word that a node has, and the annotation had not. */
static void learn_nodes(const void *record) {
    nbp_torch_layout *layout = &trial.layout;
    uint64_t words[SEARCHED_WORDS];
    load_words(words, (uintptr_t)record);
    for (size_t at = layout->inputs_offset / WORD_BYTES + 2; at < SEARCHED_WORDS; at++) {
        if (words[at] == layout->api.thread_number() && !trial.sample_words[at]) {
            layout->forward_thread_offset = at * WORD_BYTES;
            trial.reads_nodes = (uint64_t)nbp_torch_node_number(layout, record) + 1 ==
                                layout->api.next_node_number();
            return;
        }
    }
}

static void on_sample(const void *record) {
    if (!trial.layout.inputs_offset) {
        learn_arguments(record);
    } else if (!trial.layout.forward_thread_offset) {
        learn_nodes(record);
    }
}

NBP_TORCH_START(nbp_torch_start_sample, on_sample)

bool nbp_torch_layout_learn(nbp_torch_layout *layout, void (*show_samples)(void *context),
                            void *context, nbp_error *error) {
    memset(&trial, 0, sizeof trial);
    trial.layout.load = load_safely;
    if (!nbp_torch_api_find(&trial.layout.api, error)) {
        return false;
    }
    if (pipe2(trial.pipe, O_CLOEXEC) != 0) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "the process has no file descriptor to spare");
    }
    uint64_t handle = trial.layout.api.add_thread_callback((nbp_torch_callback){
        .start = (void (*)(void))nbp_torch_start_sample,
        .sampling_probability = 1,
        .scopes = {[NBP_TORCH_BACKWARD_NODES] = true, [NBP_TORCH_ANNOTATIONS] = true},
        .needs_inputs = true,
    });
    show_samples(context);
    trial.layout.api.remove_callback(handle);
    close(trial.pipe[0]);
    close(trial.pipe[1]);
    if (!trial.reads_arguments || !trial.reads_nodes) {
        return nbp_fail(error, NBP_ERROR_SYSTEM,
                        "it keeps its %s in a form that nbprof does not know",
                        trial.reads_arguments ? "autograd nodes" : "ops' arguments");
    }
    *layout = trial.layout;
    layout->load = NULL;
    return true;
}
