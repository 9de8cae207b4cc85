include(GoogleTest)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(phalanx_test_support STATIC ${support})
phalanx_compile_in_batches(phalanx_test_support)
target_include_directories(phalanx_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(phalanx_test_support PUBLIC phalanx phalanx_internals)

# One program holds the C++ tests of every layer. The conformance suite is in Python, under tests/python.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(phalanx_tests ${sources})
phalanx_compile_in_batches(phalanx_tests)
target_link_libraries(phalanx_tests PRIVATE phalanx_test_support GTest::gmock_main)
# Tests are quick to run and slow to optimize.
target_compile_options(phalanx_tests PRIVATE -O0)

# Where the vendors' headers are installed, tests compare our declarations with them.
find_path(CUDA_HEADER_DIR cublasLt.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
find_path(HIP_HEADER_DIR hip/hiprtc.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
find_path(HIPBLAS_HEADER_DIR hipblas/hipblas.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
file(GLOB wgpu_hints ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/wgpu/resources)
find_path(WGPU_HEADER_DIR wgpu.h PATHS ${wgpu_hints} NO_DEFAULT_PATH)
file(GLOB dlpack_hints ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/tvm_ffi/3rdparty/dlpack/include)
find_path(DLPACK_HEADER_DIR dlpack/dlpack.h HINTS ${dlpack_hints})
foreach(folder DLPACK_HEADER_DIR CUDA_HEADER_DIR HIP_HEADER_DIR HIPBLAS_HEADER_DIR WGPU_HEADER_DIR)
  if(${folder})
    target_include_directories(phalanx_tests SYSTEM PRIVATE ${${folder}})
  endif()
endforeach()

# A library that stands in for a vendor's, from the folder support/NAME. It lies beside the programs.
function(add_stand_in name)
  file(GLOB sources CONFIGURE_DEPENDS support/${name}/*.cpp)
  add_library(phalanx_${name} MODULE ${sources})
  set_target_properties(phalanx_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_include_directories(phalanx_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(phalanx_${name} PRIVATE phalanx phalanx_internals)
  # The sanitizers cannot follow the fake GPU from one stack to another.
  target_compile_options(phalanx_${name} PRIVATE -O0 -fno-sanitize=all)
  string(TOUPPER phalanx_${name} macro)
  target_compile_definitions(phalanx_tests PRIVATE ${macro}="$<TARGET_FILE:phalanx_${name}>")
  add_dependencies(phalanx_tests phalanx_${name})
endfunction()

if(PHALANX_CUDA OR PHALANX_ROCM)
  add_stand_in(fake_gpu)
  add_stand_in(hip_on_cuda)
endif()

# The ranks of tests/python/test_chaos.py.
add_executable(chaos_rank dist/chaos/rank.cpp)
target_link_libraries(chaos_rank PRIVATE phalanx::phalanx phalanx_warnings)

add_subdirectory(dist/explore)

gtest_discover_tests(phalanx_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
