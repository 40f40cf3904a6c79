find_package(benchmark 1.6 REQUIRED)
funnel_add_library(result_file funnel_result benchmark::benchmark)
