# The programs find each other, ../lib/wattlab and ../share/wattlab from their own place, so these
# folders are fixed and the whole tree can be moved.

# command: what runs on a bare server.
install(TARGETS wattlab DESTINATION bin COMPONENT command)
get_property(modules GLOBAL PROPERTY WATTLAB_MODULES)
foreach(module IN LISTS modules)
  add_dependencies(wattlab ${module})
  if(NOT APPLE)
    # The tarball puts a module's libraries beside it. Unlike RUNPATH, RPATH reaches theirs too.
    set_target_properties(${module} PROPERTIES INSTALL_RPATH $ORIGIN)
    target_link_options(${module} PRIVATE LINKER:--disable-new-dtags)
  endif()
  install(TARGETS ${module} DESTINATION lib/wattlab COMPONENT command)
endforeach()
install(DIRECTORY resources/ DESTINATION share/wattlab COMPONENT command)

# Installs what `wattlab ARGN` prints as `file`.
function(wattlab_install_output file)
  cmake_path(GET file PARENT_PATH folder)
  set(made ${PROJECT_BINARY_DIR}/generated/${file})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/${folder})
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:wattlab>]] ${ARGN}
                                OUTPUT_FILE [[${made}]] COMMAND_ERROR_IS_FATAL ANY)"
          COMPONENT command)
  install(FILES ${made} DESTINATION ${folder} COMPONENT command)
endfunction()

wattlab_install_output(share/man/man1/wattlab.1 --manual)
wattlab_install_output(share/bash-completion/completions/wattlab --completion bash)
wattlab_install_output(share/zsh/site-functions/_wattlab --completion zsh)
wattlab_install_output(share/fish/vendor_completions.d/wattlab.fish --completion fish)

# cpu: the runner that needs LLVM.
set_target_properties(wattlab-jit wattlab-gui PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS wattlab-jit DESTINATION bin COMPONENT cpu)

# window: what needs Qt.
cmake_path(ABSOLUTE_PATH QT6_INSTALL_PLUGINS BASE_DIRECTORY ${QT6_INSTALL_PREFIX}
           OUTPUT_VARIABLE qt_plugins)
set(WATTLAB_QT_PLUGINS ${qt_plugins} CACHE INTERNAL "For packaging/bundle")
install(TARGETS wattlab-gui DESTINATION bin COMPONENT window)
install(FILES packaging/desktop/wattlab.desktop DESTINATION share/applications COMPONENT window)
install(FILES packaging/desktop/wattlab.xml DESTINATION share/mime/packages COMPONENT window)
install(FILES packaging/desktop/wattlab.metainfo.xml DESTINATION share/metainfo COMPONENT window
        RENAME app.wattlab.Wattlab.metainfo.xml)
install(FILES resources/wattlab.svg DESTINATION share/icons/hicolor/scalable/apps COMPONENT window)

# manual
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/wattlab COMPONENT manual)
install(DIRECTORY docs DESTINATION share/doc/wattlab COMPONENT manual
        FILES_MATCHING PATTERN *.md PATTERN *.png)
