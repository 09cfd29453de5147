wattlab_library(wattlab_ui_workbench MOC PCH qt
  SOURCES argument_model.cpp arguments_view.cpp entry_follower.cpp kernel_panel.cpp
          listing_view.cpp output_view.cpp picture.cpp problem_list.cpp tensor_model.cpp
          verdict_bar.cpp workspace.cpp
  USES wattlab_ui_editor wattlab_ui_jobs)
