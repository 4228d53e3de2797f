nbprof_require(opencl OpenCL ocl-icd-opencl-dev)

add_library(device_recorder STATIC ${CMAKE_CURRENT_LIST_DIR}/recorder.c)
target_link_libraries(device_recorder PUBLIC nbprof_plain PkgConfig::cmocka)
nbprof_unit_tests(${CMAKE_CURRENT_LIST_DIR} device_recorder)

# A plain C library that uses OpenCL, and one that opens it as Python opens a module.
add_library(device_spinner SHARED ${CMAKE_CURRENT_LIST_DIR}/spinner.c)
target_link_libraries(device_spinner PUBLIC PkgConfig::opencl)
add_library(device_opener SHARED ${CMAKE_CURRENT_LIST_DIR}/opener.c)
target_link_libraries(device_opener PRIVATE ${CMAKE_DL_LIBS})
target_link_options(device_opener PRIVATE LINKER:-z,now,-z,relro)
add_library(device_icd2_double SHARED ${CMAKE_CURRENT_LIST_DIR}/icd2_double.c)
target_include_directories(device_icd2_double PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(device_spinner device_opener device_icd2_double PROPERTIES C_VISIBILITY_PRESET default)

target_link_libraries(device_test_opencl PRIVATE device_spinner)
target_link_libraries(device_test_vendors PRIVATE device_icd2_double)
target_link_libraries(device_test_late_load PRIVATE device_opener)
target_compile_definitions(device_test_late_load PRIVATE SPINNER="$<TARGET_FILE:device_spinner>"
                                                         OPENER="$<TARGET_FILE:device_opener>")
add_dependencies(device_test_late_load device_spinner)
find_file(opencl_header CL/cl.h HINTS ${opencl_INCLUDE_DIRS} REQUIRED)
target_compile_definitions(device_test_opencl_api PRIVATE OPENCL_HEADER="${opencl_header}")
