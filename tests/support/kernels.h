#pragma once

#include <string>

namespace wattlab::testing {

/// The line that `body` starts on in `ptx_kernel`.
inline constexpr int ptx_body_line = 11;

/// An entry `k(y)` in which `%t` holds the thread's index and `%y` the address of `y[%t]`.
inline std::string ptx_kernel(const std::string& body) {
  return ".version 8.0\n.target sm_80\n.address_size 64\n"
         ".visible .entry k(.param .u64 y) {\n"
         ".reg .b32 %t;\n.reg .b64 %y;\n"
         "ld.param.u64 %y, [y];\ncvta.to.global.u64 %y, %y;\n"
         "mov.u32 %t, %tid.x;\nmad.wide.u32 %y, %t, 4, %y;\n" +
         body + "\nret;\n}\n";
}

inline constexpr const char* stores_index = "st.global.u32 [%y], %t;";
inline constexpr const char* stores_to_null = "mov.u64 %y, 0; st.global.u32 [%y], %t;";
inline constexpr const char* loops_forever = "again: st.volatile.global.u32 [%y], %t; bra again;";

/// Runs `k.ptx` on four threads and expects what `stores_index` does.
inline constexpr const char* ptx_experiment =
    "source = 'k.ptx'\nblock = [4]\n"
    "[[arg]]\nname = 'y'\ntype = 'u32'\nshape = [4]\nexpect = [0, 1, 2, 3]\n";

}  // namespace wattlab::testing
