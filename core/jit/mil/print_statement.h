#pragma once

#include "core/jit/mil/fuse.h"
#include "core/jit/mil/print_formula.h"

namespace wattlab::jit {

/// "A, B"
std::string types_of(const Nodes& nodes);
/// A comment that names the op that a node belongs to.
std::string comment_on(const mil::ir::Node& node);

/// Prints nodes as the statements of one function.
class StatementPrinter {
 public:
  StatementPrinter(MlirText& out, const Fusion& fusion) : out_(out), fusion_(fusion) {}

  void define(const mil::ir::Node* node, std::string name) { names_[node] = std::move(name); }
  /// Has a Compute node written into that tensor, and not a new one.
  void set_destination(const mil::ir::Node* node, std::string name) {
    destinations_[node] = std::move(name);
  }
  /// A reshape is printed here, each time that it is needed.
  std::string name_of(const mil::ir::Node* node);
  /// "%a, %b : A, B"
  std::string typed_names(const Nodes& nodes);
  void print(const mil::ir::Node& node);

 private:
  void print_region(const Nodes& roots, int depth);
  std::string print_value(const mil::ir::Node& node);
  std::string print_reshape(const mil::ir::Node& node, const mil::ir::Node& source);
  std::string print_update(const mil::ir::Node& node, const mil::ir::Update& update);
  std::string print_loop(const mil::ir::Loop& loop);

  MlirText& out_;
  const Fusion& fusion_;
  FormulaPrinter::Names names_;
  FormulaPrinter::Names destinations_;
};

}  // namespace wattlab::jit
