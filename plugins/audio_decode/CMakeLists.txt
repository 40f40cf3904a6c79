find_path(SNDFILE_INCLUDE_DIR sndfile.h)
find_library(SNDFILE_LIBRARY sndfile)
find_path(MPG123_INCLUDE_DIR mpg123.h)
find_library(MPG123_LIBRARY mpg123)
if(NOT SNDFILE_INCLUDE_DIR OR NOT SNDFILE_LIBRARY OR NOT MPG123_INCLUDE_DIR OR NOT MPG123_LIBRARY)
  funnel_leave_out_plugin(audio_decode.sndfile "libsndfile1-dev libmpg123-dev")
  return()
endif()
funnel_add_plugin(audio_decode sndfile SOURCES audio_decode.cpp mpeg.cpp sndfile.cpp
  LIBRARIES "${SNDFILE_LIBRARY}" "${MPG123_LIBRARY}")
target_include_directories(audio_decode.sndfile SYSTEM PRIVATE
  "${SNDFILE_INCLUDE_DIR}" "${MPG123_INCLUDE_DIR}")
