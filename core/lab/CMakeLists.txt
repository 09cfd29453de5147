add_subdirectory(front_end)
add_subdirectory(experiment)
