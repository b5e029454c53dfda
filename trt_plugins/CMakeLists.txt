cmake_minimum_required(VERSION 3.18)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 87 90)
endif()
project(pc_enhance_plugins LANGUAGES CXX CUDA)

option(PC_ENHANCE_TESTS "Build the C++ tests" OFF)
find_path(TENSORRT_INCLUDE_DIR NvInferRuntime.h DOC "TensorRT's headers, 10.3 or later")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Linked statically, the CUDA runtime cannot clash with the versions that PyTorch and TensorRT load.
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>"
  $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
string(APPEND CMAKE_SHARED_LINKER_FLAGS " -Wl,--no-undefined,--exclude-libs,ALL,-Bsymbolic")

add_library(kernel_objects OBJECT
  kernels/ball_query.cu kernels/farthest_points.cu kernels/nearest_neighbours.cu kernels/status.cu)
add_library(pc_enhance_kernels SHARED)
target_link_libraries(pc_enhance_kernels PRIVATE kernel_objects)

if(TENSORRT_INCLUDE_DIR)
  # Only the headers are needed: TensorRT calls the plugins, and they never call its library.
  include_directories(SYSTEM ${TENSORRT_INCLUDE_DIR})
  add_library(pc_enhance_plugins SHARED plugins/library.cpp)
  target_link_libraries(pc_enhance_plugins PRIVATE kernel_objects)
else()
  message(STATUS "No TensorRT headers: building the kernels alone. Set TENSORRT_INCLUDE_DIR.")
endif()

if(PC_ENHANCE_TESTS)
  enable_testing()
  function(add_native_test name library)
    add_executable(${name} tests/${name}.cpp tests/device.cu)
    target_link_libraries(${name} PRIVATE ${library})
    # The reference must round as the kernels do.
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
  endfunction()

  add_native_test(kernels_test pc_enhance_kernels)
  add_test(NAME kernels COMMAND kernels_test)
  set_tests_properties(kernels PROPERTIES SKIP_RETURN_CODE 77)
  if(TENSORRT_INCLUDE_DIR)
    add_native_test(plugins_test pc_enhance_plugins)
    add_test(NAME plugin_interfaces COMMAND plugins_test)
    add_test(NAME plugin_enqueue COMMAND plugins_test enqueue)
    set_tests_properties(plugin_enqueue PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endif()
