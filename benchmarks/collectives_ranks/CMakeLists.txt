# collectives.py compiles with_mpi.cpp itself, once for each MPI.
add_executable(collectives_benchmark with_phalanx.cpp)
target_link_libraries(collectives_benchmark PRIVATE phalanx::phalanx phalanx_warnings)
