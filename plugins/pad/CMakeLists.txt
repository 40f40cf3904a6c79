funnel_add_plugin(pad native SOURCES pad.cpp)
