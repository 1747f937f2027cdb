cmake_minimum_required(VERSION 3.21)
project(galaxy CXX)

add_library(stars STATIC stars.cpp)
add_executable(galaxy main.cpp)
target_link_libraries(galaxy PRIVATE stars)
