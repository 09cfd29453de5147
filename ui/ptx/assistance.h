#pragma once

#include <vector>

#include "core/ptx/dsl/lua/script.h"
#include "ui/editor/code_editor.h"

// Completion and hover for an editor.

namespace wattlab::ui {

void assist_with_ptx(CodeEditor& editor);
/// `names` may change, and must last as long as the editor is used.
void assist_with_lua(CodeEditor& editor, const std::vector<ptx::dsl::ScriptName>& names);

}  // namespace wattlab::ui
