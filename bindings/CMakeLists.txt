# The Fortran module, and what `cmake --install` and a wheel hold of the library.
if(SKBUILD)
  install(TARGETS fermisolve DESTINATION fermisolve)
  return()
endif()

install(TARGETS fermisolve EXPORT fermisolve)
install(FILES ${PROJECT_SOURCE_DIR}/kernels/fermisolve.h fortran/fermisolve.f90 TYPE INCLUDE)

# Compiled modules are particular to a compiler, so this one has its own library and its source is installed too.
if(FERMISOLVE_FORTRAN)
  add_library(fortran STATIC fortran/fermisolve.f90)
  target_link_libraries(fortran PUBLIC fermisolve)
  set_target_properties(fortran PROPERTIES OUTPUT_NAME fermisolve_fortran)
  install(TARGETS fortran EXPORT fermisolve)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fermisolve.mod TYPE INCLUDE)
endif()

include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/fermisolve)
write_basic_package_version_file(fermisolveConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT fermisolve NAMESPACE fermisolve:: FILE fermisolveConfig.cmake DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fermisolveConfigVersion.cmake DESTINATION ${package})

# The paths start at the file's own folder, so that `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(fermisolve.pc.in fermisolve.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fermisolve.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
