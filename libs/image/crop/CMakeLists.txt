funnel_add_library(crop)
# Fused multiply-adds round differently, and would change a seed's choices on some processors.
target_compile_options(funnel_crop PRIVATE -ffp-contract=off)
