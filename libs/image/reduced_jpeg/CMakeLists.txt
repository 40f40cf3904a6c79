funnel_add_library(reduced_jpeg funnel_resize)
target_link_libraries(funnel_reduced_jpeg PRIVATE funnel_kernel_options)
# Lets square roots be vectorised.
target_compile_options(funnel_reduced_jpeg PRIVATE -fno-math-errno)
