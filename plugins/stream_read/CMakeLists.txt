# The static libarchive brings no decompressors of its own.
set(decompressors "")
foreach(name z bz2 lzma zstd lz4)
  find_library(DECOMPRESSOR_${name} ${name})
  list(APPEND decompressors "${DECOMPRESSOR_${name}}")
endforeach()
if(NOT TARGET funnel_remote OR decompressors MATCHES NOTFOUND)
  funnel_leave_out_plugin(stream_read.libarchive
    "libcurl4-openssl-dev nettle-dev zlib1g-dev libbz2-dev liblzma-dev libzstd-dev liblz4-dev")
  return()
endif()
find_package(LibArchive REQUIRED)
funnel_add_plugin(stream_read libarchive SOURCES stream_read.cpp shard_input.cpp shard_reader.cpp
  LIBRARIES funnel_remote LibArchive::LibArchive ${decompressors})
