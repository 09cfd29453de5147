wattlab_test(tensor SOURCES tensor_test.cpp USES wattlab_tensor rapidcheck)
