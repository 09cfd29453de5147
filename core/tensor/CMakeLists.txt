wattlab_library(wattlab_tensor
  SOURCES compare.cpp element.cpp npy.cpp tensor.cpp
  USES wattlab_base)
