# The only code that links MPI. It has a folder of its own, so that it is not taken for a plugin.
option(FUNNEL_WITH_MPI "Build the MPI module if MPI is installed" ON)
if(FUNNEL_WITH_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT FUNNEL_WITH_MPI OR NOT MPI_C_FOUND)
  funnel_leave_out_plugin("MPI support" "libopenmpi-dev")
  return()
endif()

add_library(funnel-mpi MODULE mpi_transport.cpp)
target_include_directories(funnel-mpi PRIVATE "${PROJECT_SOURCE_DIR}/harness")
target_compile_definitions(funnel-mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(funnel-mpi PRIVATE MPI::MPI_C)
set_target_properties(funnel-mpi PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${FUNNEL_PLUGIN_DIR}/mpi")
