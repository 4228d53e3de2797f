# The tests build these. This target only tells clang-tidy and editors how.
add_library(shortage_preloads OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/allocator.c
                                                    ${CMAKE_CURRENT_LIST_DIR}/lock_watch.c)
