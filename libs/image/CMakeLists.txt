# At -O2, GCC leaves the loops scalar. Fused multiply-adds would round differently on Arm.
add_library(funnel_kernel_options INTERFACE)
target_compile_options(funnel_kernel_options INTERFACE
  $<$<NOT:$<CONFIG:Debug>>:-O3> -ffp-contract=off)

funnel_add_subdirectories()
