add_subdirectory(bindings)
add_subdirectory(profiler)
add_subdirectory(runtime)
add_subdirectory(sites)
