include(GoogleTest)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(phalanx_test_support STATIC ${support})
target_include_directories(phalanx_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(phalanx_test_support PUBLIC phalanx::phalanx phalanx_internals)

# One program holds the C++ tests of every layer. The conformance suite is in Python, under tests/python.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(phalanx_tests ${sources})
target_link_libraries(phalanx_tests PRIVATE phalanx_test_support GTest::gmock_main)
# Tests are quick to run and slow to optimize.
target_compile_options(phalanx_tests PRIVATE -O0)

# Where NVIDIA's headers are installed, a test compares our declarations with them.
find_path(CUDA_HEADER_DIR cublasLt.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_HEADER_DIR)
  target_include_directories(phalanx_tests SYSTEM PRIVATE ${CUDA_HEADER_DIR})
endif()

gtest_discover_tests(phalanx_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
