funnel_add_test(plan LIBRARIES funnel_test_planning DEPENDS test_plugins)
# Not all of the program's, which the sanitizers would have to build.
foreach(plugin augment.opencv decode.opencv decode.turbojpeg disk_read.posix emulated_gpu.sleep
    normalize.native resize.opencv simulate.cpu)
  if(TARGET ${plugin})
    add_dependencies(plan_test ${plugin})
  endif()
endforeach()
