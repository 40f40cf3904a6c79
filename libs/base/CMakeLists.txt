find_package(Iconv REQUIRED)

funnel_add_library(base fmt::fmt nlohmann_json::nlohmann_json Iconv::Iconv Boost::headers)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Or fmt/core.h, which in older versions is much the lighter header, lacks fmt::format.
  target_compile_definitions(funnel_base PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
