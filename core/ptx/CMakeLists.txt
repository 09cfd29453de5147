wattlab_library(wattlab_ptx
  SOURCES assist.cpp check.cpp destinations.cpp forms.cpp glossary.cpp instructions.cpp
          launch.cpp matrix.cpp old_forms.cpp print.cpp syntax.cpp types.cpp variable_name.cpp
          checker/calls.cpp checker/declarations.cpp checker/mnemonics.cpp checker/operands.cpp
          checker/matrices.cpp checker/special_cases.cpp checker/unwritten.cpp
          parser/constant.cpp parser/function.cpp parser/lexer.cpp parser/module.cpp
          parser/operand.cpp parser/scopes.cpp parser/tokens.cpp parser/variable.cpp
          table/arithmetic.cpp table/control.cpp table/data.cpp table/media.cpp table/specials.cpp
  USES wattlab_base)
