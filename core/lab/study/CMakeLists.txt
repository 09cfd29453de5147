add_library(wattlab_study INTERFACE)  # PLACEHOLDER
