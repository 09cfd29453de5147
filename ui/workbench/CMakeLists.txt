wattlab_library(wattlab_ui_workbench MOC PCH qt
  SOURCES argument_model.cpp arguments_view.cpp entry_follower.cpp experiment_text.cpp
          file_watch.cpp kernel_document.cpp kernel_panel.cpp notice_bar.cpp run_command.cpp
          text_file.cpp
          listing_view.cpp output_view.cpp problem_list.cpp
          verdict_bar.cpp workspace.cpp
  USES wattlab_ui_data wattlab_ui_editor wattlab_ui_jobs)
