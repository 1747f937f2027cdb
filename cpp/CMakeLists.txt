add_subdirectory(bindings)
add_subdirectory(runtime)
add_subdirectory(sites)
