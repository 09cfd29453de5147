wattlab_test(session_ui PCH qt SOURCES session_ui_test.cpp USES wattlab_ui_session)
