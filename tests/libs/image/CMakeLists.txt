# For e2e/test_crop_kernel.py, which has Pillow.
add_library(crop_kernel_on_host MODULE crop_kernel_on_host.cpp)
target_link_libraries(crop_kernel_on_host PRIVATE funnel_headers)
