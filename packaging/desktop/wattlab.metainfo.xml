<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.wattlab.Wattlab</id>
  <name>Wattlab</name>
  <summary>Check compute kernels, and measure their time and energy</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-only</project_license>
  <description>
    <p>
      Write PTX or MLIR, or load a Core ML model, and press Run. Wattlab checks the answer, measures
      it, and shows the run on a live timeline of power and utilization. With no accelerator,
      everything runs on the processor.
    </p>
  </description>
  <launchable type="desktop-id">wattlab.desktop</launchable>
  <provides>
    <binary>wattlab</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
