/* The list of this process's memory, against mappings that the test makes. */
#include "tracer/linux/mappings.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static void a_deleted_file_keeps_the_spaces_in_its_name(void **state) {
    (void)state;
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    int file = memfd_create("two  words", MFD_CLOEXEC);
    struct stat about;
    assert_int_equal(fstat(file, &about), 0);
    void *start =
        mmap(NULL, page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)page_bytes * 16);
    nbp_mappings mappings;
    nbp_mapping each = {0};
    assert_true(nbp_mappings_open(&mappings, getpid()));
    while (each.start != (uintptr_t)start) {
        assert_true(nbp_mappings_next(&mappings, &each));
    }
    assert_string_equal(each.path, "/memfd:two  words");
    assert_int_equal(each.end - each.start, page_bytes);
    assert_int_equal(each.file_offset, page_bytes * 16);
    assert_int_equal(each.inode, about.st_ino);
    assert_true(each.is_deleted && each.is_read_write && !each.is_executable);
    nbp_mappings_close(&mappings);
    munmap(start, page_bytes);
    close(file);
}

static void clear_if_inside(uintptr_t address, size_t size_bytes, void *context) {
    uintptr_t *wanted = context;
    *wanted = *wanted - address < size_bytes ? 0 : *wanted;
}

static bool is_visited(int rights, int sharing) {
    void *start = mmap(NULL, 1, rights, sharing | MAP_ANONYMOUS, -1, 0);
    uintptr_t wanted = (uintptr_t)start;
    nbp_anonymous_mappings_visit(clear_if_inside, &wanted);
    munmap(start, 1);
    return !wanted;
}

static void anonymous_memory_is_visited_if_it_can_be_written(void **state) {
    (void)state;
    assert_true(is_visited(PROT_READ | PROT_WRITE, MAP_PRIVATE));
    assert_true(is_visited(PROT_READ | PROT_WRITE, MAP_SHARED));
    assert_false(is_visited(PROT_READ, MAP_PRIVATE));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deleted_file_keeps_the_spaces_in_its_name),
        cmocka_unit_test(anonymous_memory_is_visited_if_it_can_be_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
