cmake_minimum_required(VERSION 3.22)
project(my_stage LANGUAGES CXX CUDA)

find_package(CUDAToolkit REQUIRED)
find_package(Funnel REQUIRED)
# The plugin headers need C++20, but the kernel does not include them.
set(CMAKE_CUDA_STANDARD 17)
# Builds my_stage.cuda.so. With the static runtime it loads anywhere, and can say what is missing.
funnel_add_plugin(my_stage cuda SOURCES my_stage.cpp kernel.cu LIBRARIES CUDA::cudart_static)
