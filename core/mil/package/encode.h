#pragma once

#include "core/mil/blob_format.h"
#include "core/mil/package/specification.h"

namespace wattlab::mil {

/// Turns a program's parts into their messages, and lays out the weights that they name.
class Encoder {
 public:
  explicit Encoder(const Program& program) : program_(program) {}

  Status encode(const Function& function, wire::Function& to);
  Status encode(const Attributes& attributes, Repeated<wire::Attribute>& to);

  /// By their places beside the protobuf.
  const std::map<fs::path, BlobFile>& weight_files() const { return files_; }

 private:
  Status encode(const Block& block, wire::Block& to);
  Status encode(const Operation& operation, wire::Operation& to);
  Status encode(const Value& value, wire::Value& to);
  Status place_blob(const Value& value, wire::Value::Blob& to);

  const Program& program_;
  std::map<fs::path, BlobFile> files_;
  /// The new offset of each blob, by its old file and offset, and its type.
  std::map<std::tuple<std::string, std::uint64_t, DataType>, std::uint64_t> offsets_;
};

}  // namespace wattlab::mil
