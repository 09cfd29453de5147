wattlab_library(wattlab_ui_session MOC PCH qt
  SOURCES live_session.cpp sections.cpp session_pages.cpp session_view.cpp study_pages.cpp
  USES wattlab_session wattlab_ui_monitor wattlab_ui_runs)
