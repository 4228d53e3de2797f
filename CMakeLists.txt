cmake_minimum_required(VERSION 3.22)
project(nbprof LANGUAGES C)

option(NBPROF_TESTS "Build the C unit tests" OFF)
option(NBPROF_FUZZ "Build tests/fuzz for libFuzzer; needs clang and NBPROF_TESTS" OFF)
set(NBPROF_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow)
include_directories(${PROJECT_SOURCE_DIR})
if(NBPROF_SANITIZE)
  add_compile_options(-fsanitize=${NBPROF_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${NBPROF_SANITIZE})
endif()
if(NBPROF_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "nbprof runs on Linux only, not on ${CMAKE_SYSTEM_NAME}.")
endif()

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_Interpreter_FOUND OR NOT Python_INTERPRETER_ID MATCHES "Python|Anaconda")
  message(FATAL_ERROR "nbprof needs CPython 3.11 to 3.15.")
elseif(NOT Python_Development.Module_FOUND)
  message(FATAL_ERROR "nbprof needs Python's headers. On Debian or Ubuntu:\n"
                      "  apt-get install python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}-dev")
elseif(Python_SOABI MATCHES "^cpython-313t")
  message(FATAL_ERROR "nbprof supports free-threaded Python from 3.14 on, and this is 3.13: ${Python_EXECUTABLE}")
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "nbprof needs pkg-config. On Debian or Ubuntu:\n  apt-get install pkg-config")
endif()

# Finds a system library as PkgConfig::<name>. All that are missing are named together, at the end.
macro(nbprof_require name module debian_package)
  pkg_check_modules(${name} IMPORTED_TARGET GLOBAL ${module})
  if(NOT ${name}_FOUND)
    string(APPEND missing_modules " ${module}")
    string(APPEND missing_packages " ${debian_package}")
  endif()
endmacro()

nbprof_require(jansson jansson libjansson-dev)
nbprof_require(ffi libffi libffi-dev)
nbprof_require(zlib zlib zlib1g-dev)

if(NBPROF_TESTS)
  enable_testing()
  nbprof_require(cmocka cmocka libcmocka-dev)
endif()

file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(nbprof_base STATIC ${base_sources})
target_link_libraries(nbprof_base PUBLIC PkgConfig::jansson Threads::Threads)

# Only binding files, and folders named python or cpython, need an interpreter; the rest is a plain C library.
file(GLOB_RECURSE plain_sources CONFIGURE_DEPENDS tracer/*.c magics/*.c)
list(FILTER plain_sources EXCLUDE REGEX "/tracer/native/unwinder/") # a library of its own
set(python_sources ${plain_sources})
set(needs_python "/(binding|module)\\.c$|/c?python/[a-z_]+\\.c$")
list(FILTER plain_sources EXCLUDE REGEX ${needs_python})
list(FILTER python_sources INCLUDE REGEX ${needs_python})

add_library(nbprof_plain STATIC ${plain_sources})
target_link_libraries(nbprof_plain PUBLIC nbprof_base PkgConfig::jansson PkgConfig::ffi PkgConfig::zlib
                                          Threads::Threads ${CMAKE_DL_LIBS} m)

set(bindings "")
foreach(source ${python_sources})
  if(source MATCHES "/([a-z_]+)/binding\\.c$")
    string(APPEND bindings "NBP_BINDING(${CMAKE_MATCH_1})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT bindings.inc CONTENT "${bindings}")

python_add_library(_core MODULE WITH_SOABI ${python_sources})
target_include_directories(_core PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(_core PRIVATE nbprof_plain)
install(TARGETS _core DESTINATION nbprof)
install(FILES kernel.json DESTINATION nbprof/_cli) # the template of `nbprof install`

# A folder with needs of its own states them in a build.cmake.
file(GLOB parts CONFIGURE_DEPENDS kernel/build.cmake magics/*/build.cmake tracer/*/build.cmake)
if(NBPROF_TESTS)
  # One cmocka program per test_*.c file in `folder`, linked with the remaining arguments.
  function(nbprof_unit_tests folder)
    get_filename_component(area ${folder} NAME)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/test_*.c)
    foreach(source ${sources})
      get_filename_component(name ${source} NAME_WE)
      add_executable(${area}_${name} ${source})
      target_link_libraries(${area}_${name} PRIVATE PkgConfig::cmocka ${ARGN})
      add_test(NAME ${area}_${name} COMMAND ${area}_${name} WORKING_DIRECTORY ${folder})
    endforeach()
  endfunction()
  # Marks the tests that start threads, which are also run under ThreadSanitizer.
  add_custom_target(threaded_units)
  function(nbprof_threaded_tests)
    set_tests_properties(${ARGN} PROPERTIES LABELS threads)
    add_dependencies(threaded_units ${ARGN})
  endfunction()
  file(GLOB test_parts CONFIGURE_DEPENDS tests/*/build.cmake tests/unit/*/build.cmake)
endif()
foreach(part ${parts} ${test_parts})
  include(${part})
endforeach()

if(missing_modules)
  message(FATAL_ERROR "nbprof needs these libraries and their headers:${missing_modules}. On Debian or Ubuntu:\n"
                      "  apt-get install${missing_packages}")
endif()
