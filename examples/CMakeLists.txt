add_subdirectory(kmeans)
