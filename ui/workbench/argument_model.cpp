#include "ui/workbench/argument_model.h"

#include "core/experiment/content.h"

#include <QDir>
#include <QRegularExpression>
#include <array>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "ui/common/widgets.h"
#include "ui/workbench/cell_editing.h"

namespace wattlab::ui {
namespace {

using lab::Content;
using lab::ContentKind;
using List = ArgumentRow::List;

constexpr std::array<Heading, ArgumentModel::column_count> headings{{
    {"Name", "Arguments in order, then the module's variables and the results"},
    {"Type", "i8 to i64, u8 to u64, e4m3, e5m2, f16, bf16, f32, f64 or bool"},
    {"Shape", "Sizes with commas between, such as: n, 4. Empty for a number passed by value"},
    {"Contents",
     "zeros, ones, iota, random, numbers, FILE.npy, bytes HEX, stream NAME or map of BUFFER. Empty "
     "for an output"},
    {"Expect", "What it should hold after one launch: FILE.npy, one number or a list"},
    {"rtol, atol",
     "The tolerance: relative, then absolute, such as: 1e-5, 1e-7. Empty for an exact match, or "
     "with a reference for a default from the type and the scale"},
}};

fs::path folder_of(const lab::Experiment& experiment) {
  return fs::path(experiment.location().file).parent_path();
}

QString content_text(const std::optional<Content>& content, const fs::path& folder) {
  if (!content) return {};
  switch (content->kind) {
    case ContentKind::unstated:
    case ContentKind::fields:
    case ContentKind::tensor_map:
      return {};
    case ContentKind::values:
    case ContentKind::scalar:
      return join_expressions(content->numbers);
    case ContentKind::file:
      return to_qt(fs::path(content->text).lexically_proximate(folder).string());
    case ContentKind::bytes:
      return "bytes " + to_qt(content->text);
    case ContentKind::stream:
      return "stream " + to_qt(content->text);
    default:
      return to_qt(lab::fill_names[static_cast<std::size_t>(content->kind)]);
  }
}

Content parse_expectation(const QString& text, const fs::path& folder) {
  if (text.endsWith(".npy", Qt::CaseInsensitive) || lab::is_picture(text.toStdString())) {
    const QString path = text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text;
    return {ContentKind::file, {}, folder / path.toStdString()};
  }
  return {ContentKind::values, split_expressions(text)};
}

Content parse_content(const QString& text, const fs::path& folder) {
  if (text.isEmpty()) return {ContentKind::unstated};
  const auto* fill = std::ranges::find(lab::fill_names, text.toLower().toStdString());
  if (fill != lab::fill_names.end())
    return {static_cast<ContentKind>(fill - lab::fill_names.begin())};
  const std::string rest = text.section(' ', 1).trimmed().toStdString();
  if (text.startsWith("bytes ")) return {ContentKind::bytes, {}, rest};
  if (text.startsWith("stream ")) return {ContentKind::stream, {}, rest};
  return parse_expectation(text, folder);
}

QString map_text(const lab::TensorMapSpec& map) {
  return to_qt("map of " + map.of + (map.swizzle ? ", swizzle " + map.swizzle->text : "") +
               (map.fills_with_nan ? ", fill nan" : ""));
}

/// The box is what the Shape column held.
Status set_map(lab::ValueSpec& spec, const QString& text) {
  static const QRegularExpression form("^map of +([^,]+?)(?:, *swizzle +(.+?))?(, *fill nan)?$");
  const QRegularExpressionMatch match = form.match(text);
  if (!match.hasMatch()) return fail("a tensor map is written as: map of a, swizzle 128, fill nan");
  lab::TensorMapSpec map =
      spec.tensor_map.value_or(lab::TensorMapSpec{.box = spec.shape.value_or(lab::Expressions())});
  if (map.box.empty()) map.box = {{"16"}, {"16"}};
  map.of = match.captured(1).toStdString();
  map.swizzle.reset();
  if (!match.captured(2).isEmpty()) map.swizzle = lab::Expression{match.captured(2).toStdString()};
  map.fills_with_nan = !match.captured(3).isEmpty();
  spec = {.name = spec.name,
          .content = Content{ContentKind::tensor_map},
          .location = spec.location,
          .tensor_map = std::move(map)};
  return {};
}

bool may_have_a_decimal_comma(const QString& text) {
  static const QRegularExpression number("^-?[0-9]+,[0-9]+([eE]-?[0-9]+)?$");
  return number.match(text).hasMatch();
}

std::string with_comma_as(QString text, const char* mark) {
  return text.replace(",", mark).toStdString();
}

Result<std::optional<Tolerance>> parse_tolerance(const QString& text) {
  if (text.isEmpty()) return std::nullopt;
  if (may_have_a_decimal_comma(text)) {
    return fail("write {} for one number, or {} for a relative and an absolute tolerance",
                with_comma_as(text, "."), with_comma_as(text, ", "));
  }
  static const QRegularExpression separators("[ ,=]+");
  std::array<double, 2> numbers{};
  std::size_t next = 0;
  for (const QString& word : text.split(separators, Qt::SkipEmptyParts)) {
    if (word == "rtol" || word == "atol") {
      next = word == "rtol" ? 0 : 1;
      continue;
    }
    const auto number = parse_double(word.toStdString());
    if (next >= numbers.size() || !number || !(*number >= 0)) {
      return fail("a tolerance is one or two numbers, relative then absolute, such as 1e-5, 1e-7");
    }
    numbers[next++] = *number;
  }
  return Tolerance{numbers[0], numbers[1]};
}

/// A file brings its own shape, and floats of another width are converted.
void make_way_for_a_file(lab::ValueSpec& spec, const Parameter* parameter) {
  const auto is_literal = [](const lab::Expression& size) {
    return parse_double(size.text).has_value();
  };
  if (spec.shape && std::ranges::all_of(*spec.shape, is_literal)) spec.shape.reset();
  if (!spec.type && parameter != nullptr && parameter->type && is_float(*parameter->type)) {
    spec.type = parameter->type;
  }
}

bool has_kind(const lab::ValueSpec& spec, ContentKind kind) {
  return spec.content && spec.content->kind == kind;
}

QString tolerance_text(Tolerance tolerance, int digits) {
  const QString relative = QString::number(tolerance.relative, 'g', digits);
  return tolerance.absolute == 0
             ? relative
             : relative + ", " + QString::number(tolerance.absolute, 'g', digits);
}

}  // namespace

QString join_expressions(const lab::Expressions& expressions) {
  QStringList parts;
  for (const lab::Expression& expression : expressions) parts << to_qt(expression.text);
  return parts.join(", ");
}

lab::Expressions split_expressions(const QString& text) {
  lab::Expressions parts(1);
  int depth = 0;
  for (const char c : text.toStdString()) {
    depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
    if (c == ',' && depth == 0) {
      parts.emplace_back();
    } else if (c != '[' && c != ']') {
      parts.back().text += c;
    }
  }
  for (lab::Expression& part : parts) part.text = std::string(trim(part.text));
  std::erase_if(parts, [](const lab::Expression& part) { return part.text.empty(); });
  return parts;
}

void ArgumentModel::reload(const Declarations& declared) {
  beginResetModel();
  rows_ = list_rows(experiment_, declared);
  endResetModel();
}

void ArgumentModel::show_checks(std::span<const lab::Output> outputs) {
  if (checks_.empty() && outputs.empty()) return;
  // News of changed data would replace what is being typed in a cell.
  emit layoutAboutToBeChanged();
  checks_.clear();
  for (const lab::Output& output : outputs) {
    if (!output.reference.empty()) checks_[output.name] = {output.reference, output.tolerance};
  }
  emit layoutChanged();
}

int ArgumentModel::find_row(std::string_view output) const {
  const auto found = std::ranges::find(rows_, output, &ArgumentRow::name);
  return found == rows_.end() ? -1 : static_cast<int>(found - rows_.begin());
}

int ArgumentModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

const Parameter* ArgumentModel::parameter(int row) const {
  const std::optional<Parameter>& declared = rows_[row].parameter;
  return declared ? &*declared : nullptr;
}

/// Whether it is one even without a shape of its own.
bool ArgumentModel::is_array(int row) const {
  if (rows_[row].list == List::globals && !rows_[row].is_field()) return true;
  const Parameter* declared = parameter(row);
  return declared != nullptr && declared->shape && !declared->shape->empty() &&
         declared->passing != Passing::bytes;
}

QVariant ArgumentModel::headerData(int section, Qt::Orientation orientation, int role) const {
  return orientation == Qt::Horizontal ? headings.at(section).data(role) : QVariant();
}

QString ArgumentModel::text(int row, Column column) const {
  const lab::ValueSpec& value = spec(row);
  switch (column) {
    case name:
      return to_qt(value.name);
    case type:
      return value.type ? to_qt(to_string(*value.type)) : QString();
    case shape:
      if (value.tensor_map) return join_expressions(value.tensor_map->box);
      return value.shape ? join_expressions(*value.shape) : QString();
    case contents:
      if (value.tensor_map) return map_text(*value.tensor_map);
      return content_text(value.content, folder_of(experiment_));
    case expect:
      return content_text(value.expect, folder_of(experiment_));
    default:
      return value.tolerance ? tolerance_text(*value.tolerance, 6) : QString();
  }
}

/// What holds where the experiment says nothing.
QString ArgumentModel::implied_text(int row, Column column) const {
  const Parameter* declared = parameter(row);
  const lab::ValueSpec& value = spec(row);
  const auto check = checks_.find(rows_[row].name);
  const bool has_reference = check != checks_.end();
  if (has_kind(value, ContentKind::fields)) return column == type ? "struct" : "";
  if (value.tensor_map) return column == type ? "tensor map" : "";
  if (column == contents) return value.content ? "output" : "result";
  if (column == expect) return has_reference ? to_qt(check->second.reference) : "";
  if (column == tolerance) {
    if (has_reference && check->second.tolerance != Tolerance())
      return tolerance_text(check->second.tolerance, 2);
    return value.expect || has_reference ? "exact" : "";
  }
  if (const std::optional<VariableDeclaration>& variable = rows_[row].variable) {
    const std::optional<ElementType> element = value.type ? value.type : variable->type;
    if (!element) return {};
    if (column == type) return to_qt(to_string(*element));
    if (has_kind(value, ContentKind::file)) return {};
    const std::size_t listed =
        has_kind(value, ContentKind::values) ? value.content.value().numbers.size() : 0;
    return QString::number(listed > 1 ? listed : variable->bytes / size_of(*element));
  }
  if (declared == nullptr) return {};
  if (column == type && declared->type) return to_qt(to_string(*declared->type));
  if (column == shape && declared->shape)
    return to_qt(format_shape(*declared->shape)).mid(1).chopped(1);
  return {};
}

QString ArgumentModel::help(int row, Column column) const {
  if (column == name && rows_[row].is_field()) return "A field of a struct";
  if (column == name && rows_[row].list == List::globals) return "A variable of the module";
  if (column == shape && spec(row).tensor_map) return "The box that one copy moves";
  QString general = headings.at(column).help;
  if (column == contents && has_kind(spec(row), ContentKind::unstated))
    return "It has no contents, so the kernel must write each element that is checked.\n" + general;
  return general;
}

QVariant ArgumentModel::data(const QModelIndex& index, int role) const {
  if (role != Qt::EditRole && role != Qt::DisplayRole && role != Qt::ForegroundRole &&
      role != Qt::ToolTipRole) {
    return {};
  }
  const auto column = static_cast<Column>(index.column());
  const QString stated = text(index.row(), column);
  constexpr int longest_shown = 200;
  if (role == Qt::EditRole) return stated;
  if (role == Qt::ToolTipRole) {
    const QString advice = help(index.row(), column);
    return plain_tooltip(stated.isEmpty() ? advice : stated.left(longest_shown) + '\n' + advice);
  }
  if (role == Qt::ForegroundRole) return stated.isEmpty() ? tone(Tone::muted) : QVariant();
  if (column == name) {
    const ArgumentRow& row = rows_[index.row()];
    return to_qt(row.name) + (row.list == List::globals && !row.is_field() ? " (global)" : "");
  }
  if (stated.isEmpty()) return implied_text(index.row(), column);
  return stated.size() > longest_shown ? stated.left(longest_shown) + "…" : stated;
}

Qt::ItemFlags ArgumentModel::flags(const QModelIndex& index) const {
  const bool editable =
      index.isValid() &&
      (index.column() == name
           ? rows_[index.row()].is_field()
           : !has_kind(spec(index.row()), ContentKind::fields) &&
                 index.column() >= (rows_[index.row()].list == List::results ? expect : type));
  const bool is_unused = index.isValid() && spec(index.row()).tensor_map &&
                         (index.column() == type || index.column() >= expect);
  return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsEditable, editable && !is_unused);
}

Status ArgumentModel::rename_field(int row, const QString& text) {
  const std::string wanted = text.toStdString();
  if (wanted.empty() || text.contains('.')) return fail("a field has a name without dots");
  if (std::ranges::count(rows_[row].siblings_in(experiment_), wanted, &lab::ValueSpec::name) > 0)
    return fail("the struct has such a field already");
  spec(row).name = wanted;
  const std::string before = rows_[row].name;
  const std::string after = before.substr(0, before.rfind('.') + 1) + wanted;
  for (ArgumentRow& other : rows_) {
    if (other.name == before || other.name.starts_with(before + '.'))
      other.name.replace(0, before.size(), after);
  }
  return {};
}

Status ArgumentModel::set_contents(int row, const QString& text) {
  lab::ValueSpec& value = spec(row);
  if (text.startsWith("map of ")) return set_map(value, text);
  if (text.isEmpty() ? !value.shape && !is_array(row) : split_expressions(text).empty()) {
    return fail("the contents are {}{}", headings[contents].help,
                text.isEmpty() ? ", which needs a shape" : "");
  }
  if (has_kind(value, ContentKind::scalar) && may_have_a_decimal_comma(text)) {
    return fail("write {}, with a decimal point", with_comma_as(text, "."));
  }
  const bool had_a_file = has_kind(value, ContentKind::file);
  value.tensor_map.reset();
  value.content = parse_content(text, folder_of(experiment_));
  if (has_kind(value, ContentKind::file) && !had_a_file) make_way_for_a_file(value, parameter(row));
  // An experiment's file takes no type without contents or a shape, and the signature has both.
  if (text.isEmpty() && !value.shape && parameter(row) != nullptr) value.type.reset();
  return {};
}

Status ArgumentModel::apply(int row, Column column, const QString& text) {
  lab::ValueSpec& value = spec(row);
  const fs::path folder = folder_of(experiment_);
  const bool is_output = has_kind(value, ContentKind::unstated) &&
                         (rows_[row].list == List::arguments || rows_[row].is_field());
  if (column == name) return rename_field(row, text);
  if (column == type) {
    const auto parsed = parse_element_type(text.toStdString());
    if (!parsed && !text.isEmpty()) return fail("a type is {}", headings[type].help);
    if (parsed && is_output && !value.shape) return fail("give the output a shape first");
    value.type = parsed;
  } else if (column == shape && value.tensor_map) {
    if (split_expressions(text).empty()) return fail("a tensor map needs the sizes of its box");
    value.tensor_map->box = split_expressions(text);
  } else if (column == shape) {
    if (text.isEmpty() && is_output && value.type) return fail("an output needs a shape");
    value.shape = text.isEmpty() ? std::nullopt : std::optional(split_expressions(text));
  } else if (column == contents) {
    TRY(set_contents(row, text));
  } else if (column == expect) {
    value.expect = text.isEmpty() ? std::nullopt : std::optional(parse_expectation(text, folder));
  } else {
    value.tolerance = TRY(parse_tolerance(text));
  }
  // A lone number with no shape is passed by value.
  if (value.content && value.content->numbers.size() == 1)
    value.content->kind = value.shape || is_array(row) ? ContentKind::values : ContentKind::scalar;
  return {};
}

bool ArgumentModel::setData(const QModelIndex& index, const QVariant& value, int role) {
  const auto column = static_cast<Column>(index.column());
  const QString entered = value.toString().trimmed();
  if (role != Qt::EditRole || entered == text(index.row(), column)) return false;
  if (const Status applied = apply(index.row(), column, entered); !applied) {
    emit refused(refusal(entered, applied.error()));
    return false;
  }
  emit dataChanged(index.siblingAtColumn(0), index.siblingAtColumn(column_count - 1));
  emit edited();
  return true;
}

}  // namespace wattlab::ui
