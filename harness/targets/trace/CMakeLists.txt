funnel_add_library(trace funnel_trace_analysis ZLIB::ZLIB)
target_include_directories(funnel_trace SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
