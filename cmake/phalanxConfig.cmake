# Defines the library phalanx::phalanx and, if the command was built, the program phalanx::cli.
include("${CMAKE_CURRENT_LIST_DIR}/phalanxTargets.cmake")
