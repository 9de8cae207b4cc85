# What a wheel holds besides the Python files: the extension, and in phalanx.libs the command and the shared libraries
# that both need. They are the component `python`, which is all that pip installs.
set(libs phalanx.libs)
set(binaries "phalanx/$<TARGET_FILE_NAME:_core> ${libs}/$<TARGET_FILE_NAME:phalanx_cli>")
install(TARGETS _core LIBRARY DESTINATION phalanx COMPONENT python)
install(TARGETS phalanx_cli RUNTIME DESTINATION ${libs} COMPONENT python)

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()
set_target_properties(_core phalanx_cli PROPERTIES INSTALL_RPATH $ORIGIN/../${libs})

# A system may have these only as shared libraries. Each copy gets a name of its own: a process holds one library of a
# name, and another module may need another version.
foreach(name fmt hwy)
  set(library ${name}::${name})
  get_target_property(type ${library} TYPE)
  if(NOT type STREQUAL SHARED_LIBRARY)
    continue()
  endif()
  cmake_path(GET Python_EXECUTABLE PARENT_PATH python_programs)
  find_program(patchelf patchelf HINTS ${python_programs} NO_CACHE REQUIRED)
  set(copy lib${name}-phalanx.so)
  string(CONFIGURE [[
    set(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
    file(COPY_FILE "$<TARGET_FILE:@library@>" "${root}/@libs@/@copy@")
    file(CHMOD "${root}/@libs@/@copy@" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    execute_process(COMMAND "@patchelf@" --set-soname @copy@ @libs@/@copy@
                    WORKING_DIRECTORY "${root}" COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND "@patchelf@" --replace-needed $<TARGET_SONAME_FILE_NAME:@library@> @copy@ @binaries@
                    WORKING_DIRECTORY "${root}" COMMAND_ERROR_IS_FATAL ANY)
  ]] code @ONLY)
  install(CODE "${code}" COMPONENT python)
endforeach()
