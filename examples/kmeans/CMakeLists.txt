add_executable(kmeans input.cpp lloyd.cpp main.cpp)
target_link_libraries(kmeans PRIVATE phalanx::phalanx phalanx_warnings CLI11::CLI11)
