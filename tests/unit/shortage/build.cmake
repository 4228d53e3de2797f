add_library(shortage_sweep OBJECT ${CMAKE_CURRENT_LIST_DIR}/sweep.c)
target_link_libraries(shortage_sweep PUBLIC nbprof_plain nbprof_kernel PkgConfig::cmocka)
target_link_options(shortage_sweep INTERFACE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup)
nbprof_unit_tests(${CMAKE_CURRENT_LIST_DIR} shortage_sweep)
