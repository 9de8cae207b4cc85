# The agreement code, compiled again over words that the explorer schedules. It links no other part of Phalanx.
add_library(scheduled_agreement OBJECT
  ${PROJECT_SOURCE_DIR}/src/dist/shm/census.cpp ${PROJECT_SOURCE_DIR}/src/dist/shm/gate.cpp)
set_target_properties(scheduled_agreement PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(scheduled_agreement PUBLIC PHALANX_WORD_HEADER="scheduled_word.hpp")
target_include_directories(scheduled_agreement PUBLIC
  ${CMAKE_CURRENT_SOURCE_DIR} $<TARGET_PROPERTY:phalanx,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(scheduled_agreement PUBLIC phalanx_internals)

add_executable(explore explorer.cpp scenarios.cpp)
target_link_libraries(explore PRIVATE scheduled_agreement)
set_source_files_properties(explorer.cpp PROPERTIES COMPILE_OPTIONS -O2)
