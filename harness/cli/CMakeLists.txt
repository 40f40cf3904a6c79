find_package(CLI11 2.1 REQUIRED)

add_executable(funnel command_line.cpp completion.cpp main.cpp)
target_link_libraries(funnel PRIVATE CLI11::CLI11
  funnel_advise funnel_boost funnel_compare funnel_doctor funnel_plugin_commands funnel_prepare
  funnel_report funnel_watch)
set_target_properties(funnel PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# Parsing flags takes no time to speak of, but optimising the parser does.
target_compile_options(funnel PRIVATE -O0)
