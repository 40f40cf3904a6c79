add_executable(future_python future_python.cpp)
set_target_properties(future_python PROPERTIES ENABLE_EXPORTS ON CXX_VISIBILITY_PRESET default)

funnel_add_test(sampler THREADED LIBRARIES funnel_machine funnel_sampler DEPENDS future_python)
target_compile_definitions(sampler_test PRIVATE FUNNEL_FUTURE_PYTHON="$<TARGET_FILE:future_python>")
