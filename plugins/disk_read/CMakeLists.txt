# Lists a dataset without reading its images. It needs no plugin host, so programs can link it too.
set(listing_sources datum.cpp file.cpp file_list.cpp folder_tree.cpp glob.cpp
  list_cells.cpp list_columns.cpp list_dataset.cpp list_headings.cpp list_layout.cpp list_rows.cpp
  lmdb_records.cpp lmdb_tree.cpp masks.cpp path_pattern.cpp tar_members.cpp tar_shards.cpp
  text_lines.cpp)
add_library(funnel_listing STATIC ${listing_sources})
target_link_libraries(funnel_listing
  PUBLIC funnel_api funnel_decode_common funnel_storage_support funnel_util)

find_package(Lmdb QUIET)
if(Lmdb_FOUND)
  target_link_libraries(funnel_listing PRIVATE Lmdb::lmdb)
  target_compile_definitions(funnel_listing PRIVATE FUNNEL_HAS_LMDB)
else()
  funnel_leave_out_plugin("disk_read of LMDB" liblmdb-dev)
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  funnel_leave_out_plugin(disk_read.posix libxxhash-dev)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "*.cpp")
list(REMOVE_ITEM sources ${listing_sources})
funnel_add_plugin(disk_read posix SOURCES ${sources}
  LIBRARIES funnel_listing Threads::Threads)
target_include_directories(disk_read.posix SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
