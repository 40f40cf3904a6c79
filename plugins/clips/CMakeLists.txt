funnel_add_plugin(clips native SOURCES clips.cpp)
