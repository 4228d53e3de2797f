/* The memory of a worker. The reader looks at the stacks of a real interpreter, in this process,
 * and the input says how each read is spoilt: it fails, or a word of it is changed. */
#include "tracer/workers/python/worker_reader.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include "tests/fuzz/worker_profile.h"

/* Threads that stand still in recursion, a generator, a constructor and names of each width. */
static const char program[] =
    "import _thread\n"
    "never, parked = _thread.allocate_lock(), _thread.allocate_lock()\n"
    "never.acquire(); parked.acquire()\n"
    "exec(compile('''\n"
    "def park(): parked.release(); never.acquire()\n"
    "def d\\u00e9j\\u00e0(n): return d\\u00e9j\\u00e0(n - 1) if n else park()\n"
    "def \\u6570(): yield park()\n"
    "class \\U00020000:\n"
    "    def __init__(self): list(\\u6570())\n"
    "''', '/own.py', 'exec'))\n"
    "for call in 'd\\u00e9j\\u00e0(40)', '\\U00020000()', 'park()':\n"
    "    _thread.start_new_thread(exec, (call, globals()))\n"
    "    parked.acquire()\n";

typedef struct {
    uint8_t read; /* which one is spoilt, counted round and round */
    uint8_t how, word, source;
    uint32_t value;
} fault;

enum {
    FAILS,
    SETS_WORD,
    ADDS,
    SETS_BYTE,
    COPIES_WORD,
    POINTS_AT_EARLIER_READ, /* which makes rings, and objects of the wrong type */
    KINDS_OF_FAULT,
    READINGS = 3,
};

static struct {
    const uint8_t *faults;
    size_t fault_count, reads;
    uint64_t addresses[256];
} script;

static void spoil(uint64_t *word, fault with, uint64_t other_word) {
    switch (with.how % KINDS_OF_FAULT) {
    case SETS_WORD:
        *word = (uint64_t)(int64_t)(int32_t)with.value << with.source % 64;
        break;
    case ADDS:
        *word += (uint64_t)(int64_t)(int16_t)with.value;
        break;
    case SETS_BYTE:
        ((uint8_t *)word)[with.source % 8] = (uint8_t)with.value;
        break;
    case COPIES_WORD:
        *word = other_word;
        break;
    default:
        *word = script.addresses[with.source] + (uint64_t)(with.value % 512) * 8;
    }
}

/* Takes the place of the C library's. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t id, const struct iovec *here, unsigned long here_count,
                         const struct iovec *there, unsigned long there_count,
                         unsigned long flags) {
    ssize_t size = syscall(SYS_process_vm_readv, id, here, here_count, there, there_count, flags);
    uint8_t read = (uint8_t)script.reads++;
    script.addresses[read] = (uintptr_t)there->iov_base;
    size_t words = size > 0 ? (size_t)size / 8 : 0;
    for (size_t at = 0; words && at < script.fault_count; at++) {
        fault each;
        memcpy(&each, script.faults + at * sizeof each, sizeof each);
        if (each.read == read && each.how % KINDS_OF_FAULT == FAILS) {
            return -1;
        }
        if (each.read == read) {
            char *place = (char *)here->iov_base + (each.word + each.how / 128 * 256U) % words * 8;
            uint64_t word, other_word;
            memcpy(&word, place, sizeof word);
            memcpy(&other_word, (char *)here->iov_base + each.value % words * 8, sizeof word);
            spoil(&word, each, other_word);
            memcpy(place, &word, sizeof word);
        }
    }
    return size;
}

/* The interpreter is never ended, so what it allocates is no leak. */
extern void __lsan_disable(void) __attribute__((weak)); // NOLINT(bugprone-reserved-identifier)
extern void __lsan_enable(void) __attribute__((weak));  // NOLINT(bugprone-reserved-identifier)

static void start_python(void) {
    if (__lsan_disable) {
        __lsan_disable();
    }
    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.allocator = PYMEM_ALLOCATOR_MALLOC;
    PyConfig config;
    REQUIRE(!PyStatus_Exception(Py_PreInitialize(&early)));
    PyConfig_InitIsolatedConfig(&config);
    config.site_import = 0;
    PyConfig_SetBytesString(&config, &config.executable, PYTHON_EXECUTABLE);
    REQUIRE(!PyStatus_Exception(Py_InitializeFromConfig(&config)));
    REQUIRE(PyRun_SimpleString(program) == 0);
    PyEval_SaveThread();
    if (__lsan_enable) {
        __lsan_enable();
    }
}

/* Returns how many threads stood in own code, summed over the readings. */
static size_t read_stacks(nbp_worker_reader *reader, nbp_worker_python *python) {
    size_t found = 0;
    uint32_t process =
        nbp_worker_log_process(reader->log, (nbp_worker_process){"python", "host", .id = 1, 1});
    for (int reading = 0; reading < READINGS; reading++) {
        nbp_worker_reader_read(reader, python);
        REQUIRE(python->threads.count <= NBP_MOST_WORKER_THREADS);
        for (size_t at = 0; at < python->threads.count; at++) {
            uint32_t frame = python->threads.items[at].frame;
            found += nbp_worker_frame_at(reader->log, frame)->blamed != 0;
            if (frame) {
                nbp_worker_log_time(reader->log, process, frame, 1000000);
                nbp_worker_log_span(reader->log, 0,
                                    (nbp_worker_time){process, frame, 1, (int64_t)at, reading});
            }
        }
    }
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
    if (!Py_IsInitialized()) {
        start_python();
    }
    script = (__typeof__(script)){.faults = data, .fault_count = size_bytes / sizeof(fault)};
    nbp_worker_log log = {.most_spans = 100};
    nbp_arena arena = {0};
    nbp_origins origins = {0};
    nbp_worker_python python = {.process_id = getpid()};
    nbp_worker_reader *reader = calloc(1, sizeof *reader);
    REQUIRE(reader);
    reader->log = &log;
    nbp_code_table_init(&reader->codes, &origins, &arena);
    reader->codes.unnamed_file = "/own.py";
    size_t found = read_stacks(reader, &python);
    REQUIRE(script.fault_count || found >= 3); /* unspoilt, the stacks are there to be read */
    require_sound_profile(&log);
    nbp_worker_python_clear(&python);
    nbp_worker_log_free(&log);
    nbp_arena_free(&arena);
    free(reader);
    return 0;
}
