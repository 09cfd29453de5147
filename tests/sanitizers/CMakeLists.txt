# Built everywhere so that it is linted, and linked only under the thread sanitizer.
wattlab_library(wattlab_qt_handovers PCH qt SOURCES qt_handovers.cpp)
if(WATTLAB_SANITIZERS MATCHES thread)
  target_link_options(wattlab_qt_handovers INTERFACE
    LINKER:--wrap=_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeEPv
    LINKER:--wrap=_ZN11QThreadPool5startESt8functionIFvvEEi
    LINKER:--wrap=_ZN11QThreadPool11waitForDoneEi)
  target_link_libraries(wattlab_ui_common PUBLIC wattlab_qt_handovers)
  target_link_libraries(wattlab_ui_jobs PUBLIC wattlab_qt_handovers)
endif()
