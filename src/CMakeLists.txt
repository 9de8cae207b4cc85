file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(NOT PHALANX_CUDA)
  list(FILTER sources EXCLUDE REGEX "/backend/cuda_hip/")
endif()

add_library(phalanx STATIC ${sources})
add_library(phalanx::phalanx ALIAS phalanx)
target_compile_features(phalanx PUBLIC cxx_std_20)
target_include_directories(phalanx PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(phalanx SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(phalanx PRIVATE PHALANX_CUDA=$<BOOL:${PHALANX_CUDA}>)
# A fused multiply-add would round differently from the two operations that the user wrote.
target_compile_options(phalanx PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
target_link_libraries(phalanx PRIVATE phalanx_internals hwy::hwy Threads::Threads ${CMAKE_DL_LIBS})
