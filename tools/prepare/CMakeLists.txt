# The program behind `funnel prepare`. It is apart because it links the image libraries.
if(NOT TARGET funnel_shrink)
  funnel_leave_out_plugin("funnel prepare" "libjpeg-dev libpng-dev libwebp-dev libtiff-dev")
  return()
endif()

find_package(Boost 1.74 CONFIG REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS "*.cpp" "annotations/*.cpp")
add_executable(funnel-prepare ${sources})
target_include_directories(funnel-prepare PRIVATE "${PROJECT_SOURCE_DIR}/tools")
target_link_libraries(funnel-prepare PRIVATE
  funnel_dataset funnel_shrink Boost::headers ZLIB::ZLIB)
target_link_options(funnel-prepare PRIVATE "LINKER:--as-needed")
set_target_properties(funnel-prepare PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${FUNNEL_PLUGIN_DIR}")
# Its time goes to the libraries.
funnel_mark_cold(funnel-prepare)
add_dependencies(funnel funnel-prepare)

find_package(Lmdb QUIET)
if(Lmdb_FOUND)
  target_link_libraries(funnel-prepare PRIVATE Lmdb::lmdb)
  target_compile_definitions(funnel-prepare PRIVATE FUNNEL_PREPARE_LMDB)
else()
  funnel_leave_out_plugin("funnel prepare --format lmdb" liblmdb-dev)
endif()
