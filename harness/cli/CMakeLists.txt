file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
add_executable(funnel ${sources})
foreach(folder advise budget check compare doctor ranks render report scaffold watch)
  target_link_libraries(funnel PRIVATE funnel_${folder})
endforeach()
target_link_libraries(funnel PRIVATE CLI11::CLI11)
target_compile_definitions(funnel PRIVATE FUNNEL_VERSION="${PROJECT_VERSION}"
  FUNNEL_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
set_target_properties(funnel PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
funnel_optimise_lightly(funnel)
# Parsing flags takes no time to speak of, but optimising the parser does.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
