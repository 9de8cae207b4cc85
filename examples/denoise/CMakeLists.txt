add_executable(denoise filter.cpp main.cpp progress.cpp y4m.cpp)
target_link_libraries(denoise PRIVATE phalanx::phalanx phalanx_warnings CLI11::CLI11)
