nbprof_unit_tests(${CMAKE_CURRENT_LIST_DIR} nbprof_plain)
