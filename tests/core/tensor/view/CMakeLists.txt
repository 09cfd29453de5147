wattlab_test(tensor_view SOURCES view_test.cpp USES wattlab_tensor_view)
