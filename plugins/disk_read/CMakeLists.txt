find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  funnel_leave_out_plugin(disk_read.posix libxxhash-dev)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
funnel_add_plugin(disk_read posix SOURCES ${sources} LIBRARIES funnel_dataset)
target_include_directories(disk_read.posix SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
