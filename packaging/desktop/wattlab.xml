<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-wattlab-session">
    <comment>Wattlab session</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="wattlab"/>
    <glob pattern="*.wattlab"/>
  </mime-type>
  <mime-type type="text/x-ptx">
    <comment>PTX source code</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.ptx"/>
  </mime-type>
  <mime-type type="text/x-mlir">
    <comment>MLIR source code</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.mlir"/>
  </mime-type>
  <mime-type type="application/x-mlir-bytecode">
    <comment>MLIR bytecode</comment>
    <glob pattern="*.mlirbc"/>
  </mime-type>
  <mime-type type="text/x-coreml-mil">
    <comment>Core ML MIL program</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.mil"/>
  </mime-type>
  <mime-type type="application/x-coreml-model">
    <comment>Core ML model</comment>
    <glob pattern="*.mlmodel"/>
  </mime-type>
</mime-info>
