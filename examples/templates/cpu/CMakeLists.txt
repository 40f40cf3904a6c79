cmake_minimum_required(VERSION 3.22)
project(my_stage LANGUAGES CXX)

find_package(Funnel REQUIRED)
# Builds my_stage.cpu.so. Add LIBRARIES for what it links.
funnel_add_plugin(my_stage cpu SOURCES my_stage.cpp)
