find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# nanobind is plain source, so the copy in the project's .venv serves any interpreter that lacks its own.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE own_nanobind OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(GLOB venv_nanobind ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/nanobind/cmake)
find_path(nanobind_folder nanobind-config.cmake PATHS ${own_nanobind} ${venv_nanobind} NO_DEFAULT_PATH NO_CACHE
          NO_CMAKE_FIND_ROOT_PATH)
if(NOT nanobind_folder)
  message(FATAL_ERROR "The Python extension needs nanobind: ${Python_EXECUTABLE} -m pip install nanobind")
endif()
# pip unpacks it in a new place for each build. With a copy in a fixed place, earlier objects can be used again.
file(COPY ${nanobind_folder}/../ DESTINATION ${PROJECT_BINARY_DIR}/_deps/nanobind NO_SOURCE_PERMISSIONS)
set(nanobind_DIR ${PROJECT_BINARY_DIR}/_deps/nanobind/cmake)
find_package(nanobind 3.1 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
phalanx_compile_in_batches(_core)
target_link_libraries(_core PRIVATE phalanx phalanx_internals)

# src/park.cpp says why these functions of Python are wrapped.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/park.cpp)
  file(READ src/park.cpp wrappers)
  string(REGEX MATCHALL "(PARK_.\\(|__wrap_)_?Py[A-Za-z0-9_]+" wrapped "${wrappers}")
  list(TRANSFORM wrapped REPLACE "^(PARK_.\\(|__wrap_)(.*)$" "LINKER:--wrap=\\2")
  target_link_options(_core PRIVATE ${wrapped})
endif()

# With PYTHONPATH set to this build folder, `import phalanx` needs no installation.
set(package ${CMAKE_CURRENT_BINARY_DIR}/phalanx)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS phalanx/*.py phalanx/*.pyi phalanx/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file ${package_files})
  configure_file(${file} ${package} COPYONLY)
endforeach()

if(TARGET phalanx_mpi)
  add_custom_command(OUTPUT ${package}/libphalanx_mpi.so DEPENDS phalanx_mpi
                     COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:phalanx_mpi> ${package})
  add_custom_target(phalanx_mpi_in_package DEPENDS ${package}/libphalanx_mpi.so)
  add_dependencies(_core phalanx_mpi_in_package)
endif()

if(SKBUILD)
  include(${CMAKE_CURRENT_SOURCE_DIR}/Wheel.cmake)
endif()
