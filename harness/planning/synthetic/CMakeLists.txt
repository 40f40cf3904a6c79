find_package(JPEG REQUIRED)
funnel_add_library(synthetic funnel_base JPEG::JPEG)
