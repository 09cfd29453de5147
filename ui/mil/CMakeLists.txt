pkg_check_modules(GRAPHVIZ REQUIRED IMPORTED_TARGET libgvc)
find_library(GRAPHVIZ_DOT gvplugin_dot_layout HINTS ${GRAPHVIZ_LIBDIR}/graphviz REQUIRED)

wattlab_library(wattlab_ui_mil MOC PCH qt
  SOURCES document.cpp dot.cpp graph_canvas.cpp graph_painter.cpp graph_view.cpp
          inspector.cpp layout.cpp mil_panel.cpp node_text.cpp op_table.cpp output_probe.cpp
          layer_view.cpp node_layers.cpp package_saver.cpp picture_inputs.cpp rewrite_menu.cpp
          template_dialog.cpp tints.cpp weights_copy.cpp
  USES wattlab_ui_workbench wattlab_mil_analysis
  PRIVATE PkgConfig::GRAPHVIZ ${GRAPHVIZ_DOT})
