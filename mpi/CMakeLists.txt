add_library(fermisolve_mpi STATIC gather.c slice.c world.c)
target_include_directories(fermisolve_mpi PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fermisolve_mpi PUBLIC fermisolve_core PRIVATE MPI::MPI_C)
