# Lists a dataset without reading its images.
add_subdirectory(kinds)

find_package(LibArchive REQUIRED)
funnel_add_library(dataset funnel_dataset_kinds funnel_image_formats LibArchive::LibArchive)

find_package(Lmdb QUIET)
if(Lmdb_FOUND)
  target_link_libraries(funnel_dataset PRIVATE Lmdb::lmdb)
  target_compile_definitions(funnel_dataset PRIVATE FUNNEL_HAS_LMDB)
else()
  funnel_leave_out_plugin("disk_read of LMDB" liblmdb-dev)
endif()
