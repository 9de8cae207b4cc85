file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(NOT PHALANX_CUDA AND NOT PHALANX_ROCM)
  list(FILTER sources EXCLUDE REGEX "/backend/cuda_hip/")
endif()
if(NOT PHALANX_VULKAN AND NOT PHALANX_METAL)
  list(FILTER sources EXCLUDE REGEX "/backend/wgpu/")
endif()

# The project's own programs link this one, and can reach its internals.
add_library(phalanx STATIC ${sources})
phalanx_compile_in_batches(phalanx)
target_compile_features(phalanx PUBLIC cxx_std_20)
target_include_directories(phalanx PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(phalanx SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# A fused multiply-add would round differently from the two operations that the user wrote.
target_compile_options(phalanx PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
set(dependencies phalanx_internals hwy::hwy nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(phalanx PRIVATE ${dependencies})
if(NOT APPLE)
  # Otherwise a call of a public function could not be inlined.
  target_compile_options(phalanx PRIVATE -fno-semantic-interposition)
endif()

# Other projects get the same objects as a shared library that has only the public symbols.
if(PHALANX_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  add_library(phalanx_shared SHARED $<TARGET_OBJECTS:phalanx>)
  set_target_properties(phalanx_shared PROPERTIES
    OUTPUT_NAME phalanx LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_features(phalanx_shared INTERFACE cxx_std_20)
  target_include_directories(phalanx_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(phalanx_shared PRIVATE ${dependencies})
  # Its threads and exit handlers outlive a `dlclose`.
  target_link_options(phalanx_shared PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)
  # Functions, those that are const or take an rvalue, and what it takes to catch an error.
  phalanx_export_only(phalanx_shared _ZN7phalanx* _ZN[KO]7phalanx* _ZNK[OR]7phalanx* _ZT[ISV]N7phalanx*)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_library(phalanx::phalanx ALIAS phalanx)
else()
  add_library(phalanx::phalanx ALIAS phalanx_shared)
endif()
