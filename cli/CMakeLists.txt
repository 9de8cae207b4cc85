add_executable(phalanx_cli
  bench.cpp devices.cpp figures.cpp guardian.cpp main.cpp run.cpp signals.cpp spawn.cpp trial.cpp verdict.cpp)
phalanx_compile_in_batches(phalanx_cli)
set_target_properties(phalanx_cli PROPERTIES OUTPUT_NAME phalanx)
target_link_libraries(phalanx_cli PRIVATE phalanx::phalanx phalanx_internals CLI11::CLI11 nlohmann_json::nlohmann_json)

if(SKBUILD)
  install(TARGETS phalanx_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS phalanx_cli DESTINATION bin)
endif()
