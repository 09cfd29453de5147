# It needs a card to itself, so CTest does not run it.
wattlab_program(gpu_check_measure SOURCES check.cpp USES wattlab_ptx wattlab_study)
add_dependencies(gpu_check_measure wattlab)
