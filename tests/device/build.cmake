# doubles.py builds the doubles. This target only tells clang-tidy and editors how.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('platlib'), end='')"
                OUTPUT_VARIABLE packages)
file(GLOB double_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/cuda_double/*.c)
add_library(device_cuda_double OBJECT EXCLUDE_FROM_ALL ${double_sources})
target_include_directories(device_cuda_double SYSTEM PRIVATE ${packages}/nvidia/cu13/include)
target_compile_definitions(device_cuda_double PRIVATE REAL_CUPTI="" RELEASE=130501)
