wattlab_library(wattlab_ui_workbench MOC PCH qt
  SOURCES argument_fields.cpp argument_model.cpp argument_rows.cpp arguments_view.cpp
          cell_editing.cpp document_contents.cpp entry_follower.cpp experiment_text.cpp
          file_watch.cpp kernel_document.cpp kernel_panel.cpp launch_table.cpp listing_view.cpp
          notice_bar.cpp output_view.cpp panel_layout.cpp panel_offers.cpp panel_checks.cpp
          pane_layout.cpp panel_runs.cpp panes.cpp finding_list.cpp
          reference_field.cpp run_command.cpp text_file.cpp toml_layout.cpp variant_chooser.cpp
          variants.cpp run_summary.cpp workspace.cpp
  USES wattlab_study wattlab_ui_data wattlab_ui_editor wattlab_ui_jobs)
