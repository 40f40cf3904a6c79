# Fails on an include that breaks the layers. Usage: cmake -DROOT=<source folder> -P CheckLayers.cmake
cmake_minimum_required(VERSION 3.22)

# A file may include from its own folder, and from the folders before it in this list. A plugin or a
# tool may include only from its own folder and the shared ones.
set(shared harness/include libs/base libs/image libs/dataset libs/remote libs/model libs/sampler)
set(harness
  core/trace core/spec core/analysis
  system/machine system/gpu
  planning/synthetic planning/config planning/plan
  results/result results/file
  targets/pipeline/plugin_host targets/pipeline/engine targets/pipeline/plugin_check
  targets/pipeline/process targets/pipeline/ranks
  targets/trace targets/job/profile targets/job/script targets/job/watch targets/job/boost
  experiment/sweep experiment/compare experiment/advice experiment/diagnosis experiment/doctor
  experiment/plugin_check experiment/server
  views/document views/trace views/script views/sweep views/advice views/compare views/watch
  views/report views/doctor views/plugin views/boost
  commands/run commands/advise commands/compare commands/watch commands/report
  commands/doctor commands/plugin commands/prepare commands/boost
  cli)
list(TRANSFORM harness PREPEND harness/)
list(JOIN shared "|" shared_pattern)
list(JOIN harness "|" harness_pattern)
set(pattern "^(${shared_pattern}|${harness_pattern}|plugins/[^/]+|tools/[^/]+)/")

function(layer_of path result)
  if(NOT path MATCHES "${pattern}")
    message(FATAL_ERROR "${path} is in no layer. Add its folder to cmake/CheckLayers.cmake.")
  endif()
  set(${result} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE files RELATIVE "${ROOT}" "${ROOT}/harness/*.[ch]pp" "${ROOT}/harness/*.h"
  "${ROOT}/libs/*.[ch]pp" "${ROOT}/plugins/*.[ch]pp" "${ROOT}/tools/*.[ch]pp")
foreach(file IN LISTS files)
  layer_of("${file}" layer)
  set(allowed ${shared} ${harness})
  list(FIND allowed "${layer}" index)
  if(index EQUAL -1)
    set(allowed ${shared})
  else()
    list(SUBLIST allowed 0 ${index} allowed)
  endif()
  get_filename_component(folder "${file}" DIRECTORY)
  file(STRINGS "${ROOT}/${file}" lines REGEX "^ *# *include")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^[^<\"]*[<\"]([^>\"]+).*" "\\1" name "${line}")
    foreach(base "${folder}" harness libs plugins tools harness/include)
      cmake_path(SET path NORMALIZE "${base}/${name}")
      if(EXISTS "${ROOT}/${path}" AND NOT IS_DIRECTORY "${ROOT}/${path}")
        layer_of("${path}" used)
        if(NOT used STREQUAL layer AND NOT used IN_LIST allowed)
          message(SEND_ERROR "${file} includes ${path}, but ${layer} may not use ${used}.")
        endif()
        break()
      endif()
    endforeach()
  endforeach()
endforeach()
