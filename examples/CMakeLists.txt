add_subdirectory(denoise)
add_subdirectory(kmeans)
