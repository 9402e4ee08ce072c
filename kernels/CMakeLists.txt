# The solver: an internal static library for the program, and the library that is installed.
add_library(fermisolve_objects OBJECT
  common.c pool.c defects/growth.c defects/table.c numerics/batch.c numerics/method.c numerics/results.c tetrahedra/mesh.c
  bands/bounds.c bands/check.c bands/converge.c bands/dense.c bands/hamiltonian.c bands/mesh.c bands/moves.c bands/nodes.c bands/pass.c
  bands/run.c bands/series.c bands/transport.c
  engine/engine.c engine/job.c engine/pipeline.c engine/plan.c engine/steps.c
  cpu/backend.c cpu/steps.c
  reference/bands.c reference/check.c reference/count.c reference/defects.c reference/mesh_sums.c reference/observe.c
  reference/neutrality.c reference/states.c
  reference/reference.c reference/search.c reference/spot.c reference/hamiltonian.c reference/transport.c reference/tetrahedra.c
  library/bands.c library/bands_at.c library/columns.c library/context.c library/job.c library/problem.c library/resident.c library/solve.c
  library/gradient.c library/validator.c library/words.c)
target_include_directories(fermisolve_objects PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fermisolve_objects PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
set(lapack_path FS_LAPACK_PATH="liblapack.so.3") # only the reference loads it, for a Hamiltonian
if(LAPACK_LIBRARY)
  unset(lapack_path)
  define_loaded_library(LAPACK lapack_path)
endif()
if(FERMISOLVE_LINK_ALL)
  target_link_libraries(fermisolve_objects PUBLIC "$<LINK_LIBRARY:even_if_unused,${LAPACK_LIBRARY}>")
endif()
set_source_files_properties(reference/hamiltonian.c PROPERTIES COMPILE_DEFINITIONS ${lapack_path})
target_compile_options(fermisolve_objects PRIVATE $<$<COMPILE_LANGUAGE:C>:-fopenmp-simd>)
set(objects $<TARGET_OBJECTS:fermisolve_objects>)

# The CPU solver, once for each instruction set. None of these options changes how NaN or infinity behaves.
function(add_vector_unit unit name)
  add_library(fermisolve_${unit} OBJECT cpu/bands.c cpu/defects.c cpu/gradient.c cpu/solve.c cpu/tetrahedra.c cpu/transport.c)
  target_include_directories(fermisolve_${unit} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(fermisolve_${unit} PRIVATE
    FS_CPU_SOLVER=fs_cpu_${unit} FS_CPU_TETRAHEDRA=fs_cpu_${unit}_tetrahedra FS_CPU_DEFECTS=fs_cpu_${unit}_defects
    FS_CPU_WALKER=fs_cpu_${unit}_walker FS_CPU_TRANSPORT=fs_cpu_${unit}_transport FS_CPU_PULL_BACK=fs_cpu_${unit}_pull_back
    FS_VECTOR_NAME="${name}")
  target_compile_options(fermisolve_${unit} PRIVATE
    -O3 -fopenmp-simd -ffp-contract=fast -fno-trapping-math -fno-math-errno ${ARGN})
  if(CMAKE_C_COMPILER_ID STREQUAL GNU) # these passes turn the loops' selects into branches, which do not vectorise
    target_compile_options(fermisolve_${unit} PRIVATE -fno-thread-jumps -fno-tree-pre -fno-tree-sink)
    set_source_files_properties(cpu/bands.c PROPERTIES COMPILE_OPTIONS -fno-loop-unroll-and-jam) # nor does this one's result
  endif()
  set(objects ${objects} $<TARGET_OBJECTS:fermisolve_${unit}> PARENT_SCOPE)
endfunction()

set(FERMISOLVE_WIDEST_VECTORS avx512 CACHE STRING "The widest x86 vectors to build for: avx512, avx2 or generic")
add_vector_unit(generic "portable")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$" AND FERMISOLVE_WIDEST_VECTORS MATCHES "^avx")
  add_vector_unit(avx2 "AVX2" -mavx2 -mfma)
  target_compile_definitions(fermisolve_objects PRIVATE FS_WITH_AVX2)
  if(FERMISOLVE_WIDEST_VECTORS STREQUAL avx512)
    add_vector_unit(avx512 "AVX-512" -mavx512f -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
    target_compile_definitions(fermisolve_objects PRIVATE FS_WITH_AVX512)
  endif()
endif()

if(FERMISOLVE_CUDA)
  target_sources(fermisolve_objects PRIVATE
    cuda/backend.c cuda/combiner.c cuda/gpu.c cuda/levels.c cuda/resources.c cuda/solve.c cuda/span.c
    cuda/bands.cu cuda/block.cu cuda/defects.cu cuda/gradient.cu cuda/hamiltonian.cu cuda/lanes.cu cuda/steps.cu cuda/tetrahedra.cu)
  target_link_libraries(fermisolve_objects PUBLIC CUDA::cudart_static CUDA::nvtx3)
else()
  target_sources(fermisolve_objects PRIVATE cuda/absent.c)
endif()

add_library(fermisolve_core STATIC ${objects})
target_link_libraries(fermisolve_core PUBLIC fermisolve_objects)

if(FERMISOLVE_STATIC)
  add_library(fermisolve STATIC ${objects})
  set(needed pthread m ${CMAKE_DL_LIBS})
  if(FERMISOLVE_CUDA)
    list(APPEND needed ${CUDA_cudart_static_LIBRARY} stdc++ rt)
  endif()
  target_link_libraries(fermisolve INTERFACE ${needed})
  set_target_properties(fermisolve PROPERTIES LINKER_LANGUAGE C)
else()
  add_library(fermisolve SHARED ${objects})
  target_link_libraries(fermisolve PRIVATE $<BUILD_INTERFACE:fermisolve_objects>)
  target_link_options(fermisolve PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)
endif()
add_library(fermisolve::fermisolve ALIAS fermisolve)
target_include_directories(fermisolve INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(fermisolve PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT SKBUILD)
  set_target_properties(fermisolve PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
