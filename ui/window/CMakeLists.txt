wattlab_library(wattlab_ui_window MOC PCH qt
  SOURCES appearance.cpp documents_tab.cpp documents.cpp examples.cpp file_dialogs.cpp finder.cpp
          focus.cpp gallery.cpp help.cpp kept_runs.cpp main_window.cpp memory.cpp menus.cpp
          recovery.cpp screenshot.cpp settings.cpp sharing.cpp example_grid.cpp icons.cpp
          session_tabs.cpp start_tab.cpp style.cpp tour.cpp
  USES wattlab_telemetry wattlab_ui_workbench
  PRIVATE Qt6::Svg wattlab_ui_debug wattlab_ui_mil wattlab_ui_mlir wattlab_ui_monitor wattlab_ui_profile wattlab_ui_ptx
          wattlab_session_import wattlab_ui_remote wattlab_ui_report wattlab_ui_runs wattlab_ui_session)
