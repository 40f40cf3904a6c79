set(plugins "")
set(quoted_backends "")
foreach(backend opencv turbojpeg native)
  if(TARGET decode.${backend})
    list(APPEND plugins decode.${backend})
    list(APPEND quoted_backends "\"${backend}\"")
  endif()
endforeach()
if(NOT plugins)
  return()
endif()

foreach(library JPEG Stb WebP ZLIB)
  find_package(${library} QUIET)
  if(NOT ${library}_FOUND)
    message(STATUS "Left out the tests of decode: they need ${library} to make their files")
    return()
  endif()
endforeach()

funnel_add_test(decode SOURCES decode_test.cpp sample_files.cpp
  LIBRARIES funnel_stage_fixture JPEG::JPEG Stb::headers WebP::webp ZLIB::ZLIB
  DEPENDS ${plugins})
list(JOIN quoted_backends "," quoted_backends)
target_compile_definitions(decode_test PRIVATE "DECODE_BACKENDS=${quoted_backends}"
  $<$<TARGET_EXISTS:decode.turbojpeg>:HAS_TURBOJPEG_BACKEND>)

if(TARGET funnel_shrink)
  target_sources(decode_test PRIVATE reduced_jpeg_test.cpp scaled_native_test.cpp)
  add_dependencies(decode_test resize.native)
  target_link_libraries(decode_test PRIVATE funnel_shrink)
endif()
