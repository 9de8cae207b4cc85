add_subdirectory(denoise)
add_subdirectory(kmeans)
add_subdirectory(../benchmarks/collectives_ranks collectives_benchmark)
