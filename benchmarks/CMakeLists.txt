set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/benchmarks")

add_executable(synthetic_cost synthetic_cost.cpp)
target_link_libraries(synthetic_cost PRIVATE funnel_synthetic)

find_package(OpenCVModules REQUIRED COMPONENTS core imgproc imgcodecs)
add_executable(plain_loop plain_loop.cpp)
target_link_libraries(plain_loop PRIVATE
  OpenCVModules::imgcodecs OpenCVModules::imgproc OpenCVModules::core Threads::Threads)

add_executable(plain_pipeline plain_pipeline.cpp)
target_link_libraries(plain_pipeline PRIVATE Threads::Threads)

funnel_add_plugin(rival sleep SOURCES rival.cpp DIRECTORY "${PROJECT_BINARY_DIR}/benchmarks")

add_library(slow_storage MODULE slow_storage.cpp)
