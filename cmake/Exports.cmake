# Hidden visibility does not reach the templates of the standard library, nor what fmt and Highway mark as visible.
# So a shared object names the symbols that it exports, by patterns of their mangled names.
function(phalanx_export_only target)
  if(APPLE)
    return()
  endif()
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${ARGN}; local: *; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:-Bsymbolic-functions)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()
