# It is loaded into the user's process, so it links no library that could clash with one of theirs.
add_library(decode_crop MODULE decode_crop.cpp)
target_link_libraries(decode_crop PRIVATE funnel_reduced_jpeg funnel_kernel_options)
# The unused parts of libstdc++ would need a newer glibc than the wheel may.
target_link_options(decode_crop PRIVATE -static-libstdc++ "LINKER:--as-needed,--gc-sections"
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(decode_crop PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${FUNNEL_PLUGIN_DIR}/python")
add_dependencies(funnel decode_crop)
