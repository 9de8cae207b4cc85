add_executable(phalanx_cli bench.cpp build_mpi.cpp devices.cpp figures.cpp guardian.cpp main.cpp run.cpp signals.cpp
                           spawn.cpp trial.cpp verdict.cpp)
phalanx_compile_in_batches(phalanx_cli)
set_target_properties(phalanx_cli PROPERTIES OUTPUT_NAME phalanx)
target_link_libraries(phalanx_cli PRIVATE phalanx phalanx_internals CLI11::CLI11 nlohmann_json::nlohmann_json)

# The command carries the source of the MPI plug-in, so that `build-mpi` works however it was installed.
set(mpi_source plugins/mpi/plugin.cpp)
set(mpi_header src/dist/mpi/plugin.hpp)
foreach(file mpi_source mpi_header)
  file(READ ${PROJECT_SOURCE_DIR}/${${file}} ${file}_text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${${file}})
endforeach()
configure_file(mpi_source.hpp.in mpi_source.hpp @ONLY)
target_include_directories(phalanx_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
