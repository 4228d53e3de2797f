nbprof_require(zmq libzmq>=4.3 libzmq3-dev)
nbprof_require(crypto libcrypto>=3 libssl-dev)

# Only kernel/python/ needs an interpreter.
file(GLOB kernel_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(nbprof_kernel STATIC ${kernel_sources})
target_link_libraries(nbprof_kernel PUBLIC nbprof_base PkgConfig::jansson PkgConfig::zmq PkgConfig::crypto
                                           Threads::Threads)

file(GLOB wire_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/python/*.c)
python_add_library(_wire MODULE WITH_SOABI ${wire_sources})
target_link_libraries(_wire PRIVATE nbprof_kernel rt)
target_compile_definitions(_wire PRIVATE NBP_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
install(TARGETS _wire DESTINATION nbprof/kernel)

if(SKBUILD)
  install(FILES ${PROJECT_SOURCE_DIR}/kernel.json DESTINATION ${SKBUILD_DATA_DIR}/share/jupyter/kernels/nbprof)
endif()
