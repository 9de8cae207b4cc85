# The package that `find_package(phalanx)` reads. Its parts find each other by relative paths, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()

# The library looks for the MPI plug-in in its own folder, and so does the command.
set_target_properties(phalanx_shared PROPERTIES EXPORT_NAME phalanx INSTALL_RPATH_USE_LINK_PATH ON)
set_property(TARGET phalanx_shared APPEND PROPERTY INSTALL_RPATH ${origin})
install(TARGETS phalanx_shared EXPORT phalanx INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/phalanx TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

if(TARGET phalanx_mpi)
  install(TARGETS phalanx_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(TARGET phalanx_cli)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(phalanx_cli PROPERTIES EXPORT_NAME cli INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET phalanx_cli APPEND PROPERTY INSTALL_RPATH ${origin}/${to_libraries})
  install(TARGETS phalanx_cli EXPORT phalanx)
endif()

# The library's dependencies are private, so the package looks for none.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/phalanx)
install(EXPORT phalanx NAMESPACE phalanx:: FILE phalanxTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(package/phalanxConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/phalanxConfig.cmake ${PROJECT_BINARY_DIR}/package/phalanxConfigVersion.cmake
        DESTINATION ${package_folder})
