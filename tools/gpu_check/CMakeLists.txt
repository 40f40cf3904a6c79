# It only waits for other programs, and builds in half the time unoptimised.
add_compile_options(-O0)

add_library(funnel_gpu_check STATIC
  cases.cpp checks.cpp diagnostics.cpp idle_context.cpp judgement.cpp planted.cpp report.cpp
  runner.cpp whole_jobs.cpp)
target_include_directories(funnel_gpu_check PUBLIC "${PROJECT_SOURCE_DIR}/tools")
target_link_libraries(funnel_gpu_check PUBLIC funnel_base)

add_executable(funnel-gpu-check main.cpp)
target_link_libraries(funnel-gpu-check PRIVATE funnel_gpu_check CLI11::CLI11)
set_target_properties(funnel-gpu-check PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_dependencies(funnel-gpu-check funnel)

set(files gpu_check/gpu-check-cases.json gpu_check/overlap_job.py gpu_check/planted_jobs.py
  pytorch_peer/plain_jobs.py pytorch_peer/pytorch_rate.py pytorch_peer/pytorch_work.py)
list(TRANSFORM files PREPEND "${PROJECT_SOURCE_DIR}/tools/")
set_property(GLOBAL PROPERTY FUNNEL_SHARED_FILES ${files})

# The program looks for its files in ../share/funnel, in the build folder too.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/funnel")
foreach(path IN LISTS files ITEMS "${PROJECT_SOURCE_DIR}/configs")
  get_filename_component(name "${path}" NAME)
  file(CREATE_LINK "${path}" "${PROJECT_BINARY_DIR}/share/funnel/${name}" SYMBOLIC)
endforeach()
