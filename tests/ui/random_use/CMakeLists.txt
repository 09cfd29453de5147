wattlab_test(random_use PCH qt
  SOURCES monkey.cpp random_use_test.cpp
  USES wattlab_ui_window
  NEEDS wattlab wattlab-gui wattlab-jit)
# The longest test starts first.
set_tests_properties(random_use PROPERTIES COST 100)
