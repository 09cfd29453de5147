wattlab_library(wattlab_ui_editor MOC PCH qt
  SOURCES code_editor.cpp find_bar.cpp syntax.cpp
  USES wattlab_qscintilla wattlab_ui_common)
