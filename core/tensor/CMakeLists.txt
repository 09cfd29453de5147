wattlab_library(wattlab_tensor
  SOURCES compare.cpp element.cpp lazy_tensor.cpp npy.cpp pages.cpp tensor.cpp
  USES wattlab_base)

wattlab_library(wattlab_tensor_view
  SOURCES pyramid.cpp slice.cpp summary.cpp
  USES wattlab_tensor)
