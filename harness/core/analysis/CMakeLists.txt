find_package(Boost 1.74 CONFIG REQUIRED)
funnel_add_library(analysis COLD funnel_spec Boost::headers)
