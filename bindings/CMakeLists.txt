# The Fortran module, and what `cmake --install` and a wheel hold of the library.
if(SKBUILD)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/configs DESTINATION .
    FILES_MATCHING REGEX "\\.(ini|csv|gz|win|dat)$" PATTERN aluminium.h5 PATTERN diamond.h5)
endif()

install(TARGETS fermisolve EXPORT fermisolve)
install(FILES ${PROJECT_SOURCE_DIR}/kernels/fermisolve.h fortran/fermisolve.f90 TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/kernels/fermisolve TYPE INCLUDE)

# Compiled modules are particular to a compiler, so this one has its own library and its source is installed too.
if(FERMISOLVE_FORTRAN)
  add_library(fermisolve_fortran STATIC fortran/fermisolve.f90)
  add_library(fermisolve::fortran ALIAS fermisolve_fortran)
  target_link_libraries(fermisolve_fortran PUBLIC fermisolve)
  target_include_directories(fermisolve_fortran INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
  set_target_properties(fermisolve_fortran PROPERTIES
    EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  install(TARGETS fermisolve_fortran EXPORT fermisolve)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fermisolve.mod TYPE INCLUDE)
endif()

include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/fermisolve)
write_basic_package_version_file(fermisolveConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT fermisolve NAMESPACE fermisolve:: FILE fermisolveConfig.cmake DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fermisolveConfigVersion.cmake DESTINATION ${package})

# The paths start at the file's own folder, so that `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(needed "")
if(FERMISOLVE_STATIC)
  get_target_property(needed fermisolve INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM needed PREPEND -l REGEX "^[^/]")
  list(JOIN needed " " needed)
endif()

if(SKBUILD AND FERMISOLVE_LINK_ALL) # a linker must be told where auditwheel puts the libraries that ours need
  target_link_options(fermisolve INTERFACE "$<INSTALL_INTERFACE:LINKER:-rpath-link,$<INSTALL_PREFIX>/../fermisolve.libs>")
  set(needed "-Wl,-rpath-link,\${libdir}/../../fermisolve.libs")
endif()

function(describe name libraries)
  configure_file(fermisolve.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
describe(fermisolve -lfermisolve)
if(FERMISOLVE_FORTRAN)
  describe(fermisolve-fortran "-lfermisolve_fortran -lfermisolve")
endif()
