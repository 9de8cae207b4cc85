add_library(phalanx_mpi MODULE plugin.cpp)
target_link_libraries(phalanx_mpi PRIVATE MPI::MPI_CXX phalanx_warnings)
# Programs look for it beside themselves. The installed copy must still find the MPI that it was built against.
set_target_properties(phalanx_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                             INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(phalanx phalanx_mpi)
