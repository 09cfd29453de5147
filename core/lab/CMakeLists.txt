add_subdirectory(front_end)
