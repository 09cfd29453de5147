#include "ui/workbench/argument_model.h"

#include <QDir>
#include <QRegularExpression>
#include <array>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

using lab::Content;
using lab::ContentKind;

struct Heading {
  const char* title;
  const char* help;
};

constexpr std::array<Heading, ArgumentModel::column_count> headings{{
    {"Name", "Arguments in order, then the results"},
    {"Type", "i8 to i64, u8 to u64, f16, bf16, f32, f64 or bool"},
    {"Shape", "Sizes with commas between, such as: n, 4. Empty for a number passed by value"},
    {"Contents", "zeros, ones, iota, random, numbers, FILE.npy, bytes HEX or stream NAME"},
    {"Expect", "What it should hold after one launch: FILE.npy, one number or a list"},
    {"rtol, atol",
     "The tolerance: relative, then absolute, such as: 1e-5, 1e-7. Empty for an exact match"},
}};

fs::path folder_of(const lab::Experiment& experiment) {
  return fs::path(experiment.location().file).parent_path();
}

QString content_text(const std::optional<Content>& content, const fs::path& folder) {
  if (!content) return {};
  switch (content->kind) {
    case ContentKind::unstated:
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
  if (text.endsWith(".npy", Qt::CaseInsensitive)) {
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

/// A lone number with no shape is passed by value, unless the parameter is an array.
void settle_passing(lab::ValueSpec& spec, const Parameter* parameter) {
  if (!spec.content || spec.content->numbers.size() != 1) return;
  const bool array =
      spec.shape || (parameter != nullptr && parameter->shape && !parameter->shape->empty() &&
                     parameter->passing != Passing::bytes);
  spec.content->kind = array ? ContentKind::values : ContentKind::scalar;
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

void ArgumentModel::reload(std::optional<Signature> entry) {
  beginResetModel();
  entry_ = std::move(entry);
  endResetModel();
}

int ArgumentModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid()
             ? 0
             : static_cast<int>(experiment_.arguments.size() + experiment_.results.size());
}

lab::ValueSpec& ArgumentModel::spec(int row) const {
  return is_result(row) ? experiment_.results[row - experiment_.arguments.size()]
                        : experiment_.arguments[row];
}

const Parameter* ArgumentModel::parameter(int row) const {
  if (!entry_) return nullptr;
  const auto& all = is_result(row) ? entry_->results : entry_->parameters;
  const std::size_t index =
      entry_->matched_by_name
          ? std::ranges::find(all, spec(row).name, &Parameter::name) - all.begin()
          : row - (is_result(row) ? experiment_.arguments.size() : 0);
  return index < all.size() ? &all[index] : nullptr;
}

QVariant ArgumentModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal) return {};
  if (role == Qt::DisplayRole) return headings.at(section).title;
  if (role == Qt::ToolTipRole) return headings.at(section).help;
  return {};
}

QString ArgumentModel::text(int row, Column column) const {
  const lab::ValueSpec& value = spec(row);
  const auto [relative, absolute] = value.tolerance.value_or(Tolerance());
  switch (column) {
    case name:
      return to_qt(value.name);
    case type:
      return value.type ? to_qt(to_string(*value.type)) : QString();
    case shape:
      return value.shape ? join_expressions(*value.shape) : QString();
    case contents:
      return content_text(value.content, folder_of(experiment_));
    case expect:
      return content_text(value.expect, folder_of(experiment_));
    default:
      if (absolute != 0) return QString("%1, %2").arg(relative).arg(absolute);
      return value.tolerance ? QString::number(relative) : QString();
  }
}

/// What holds where the experiment says nothing.
QString ArgumentModel::implied_text(int row, Column column) const {
  const Parameter* declared = parameter(row);
  if (column == contents) return "result";
  if (column == tolerance) return spec(row).expect ? "exact" : "";
  if (declared == nullptr) return {};
  if (column == name) return to_qt(declared->name);
  if (column == type && declared->type) return to_qt(to_string(*declared->type));
  if (column == shape && declared->shape)
    return to_qt(format_shape(*declared->shape)).mid(1).chopped(1);
  return {};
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
    const QString help = headings.at(column).help;
    return plain_tooltip(stated.isEmpty() ? help : stated.left(longest_shown) + '\n' + help);
  }
  if (role == Qt::ForegroundRole) return stated.isEmpty() ? tone(Tone::muted) : QVariant();
  if (stated.isEmpty()) return implied_text(index.row(), column);
  return stated.size() > longest_shown ? stated.left(longest_shown) + "…" : stated;
}

Qt::ItemFlags ArgumentModel::flags(const QModelIndex& index) const {
  const bool editable = index.column() >= (is_result(index.row()) ? expect : type);
  return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsEditable, editable);
}

Status ArgumentModel::apply(int row, Column column, const QString& text) {
  lab::ValueSpec& value = spec(row);
  const fs::path folder = folder_of(experiment_);
  if (column == type) {
    const auto parsed = parse_element_type(text.toStdString());
    if (!parsed && !text.isEmpty()) return fail("a type is {}", headings[type].help);
    value.type = parsed;
  } else if (column == shape) {
    value.shape = text.isEmpty() ? std::nullopt : std::optional(split_expressions(text));
  } else if (column == contents) {
    if (split_expressions(text).empty())
      return fail("the contents are {}", headings[contents].help);
    const ContentKind before = value.content.value_or(Content{}).kind;
    if (before == ContentKind::scalar && may_have_a_decimal_comma(text)) {
      return fail("write {}, with a decimal point", with_comma_as(text, "."));
    }
    value.content = parse_content(text, folder);
    if (value.content->kind == ContentKind::file && before != ContentKind::file) {
      make_way_for_a_file(value, parameter(row));
    }
  } else if (column == expect) {
    value.expect = text.isEmpty() ? std::nullopt : std::optional(parse_expectation(text, folder));
  } else {
    value.tolerance = TRY(parse_tolerance(text));
  }
  settle_passing(value, parameter(row));
  return {};
}

bool ArgumentModel::setData(const QModelIndex& index, const QVariant& value, int role) {
  const auto column = static_cast<Column>(index.column());
  const QString entered = value.toString().trimmed();
  if (role != Qt::EditRole || entered == text(index.row(), column)) return false;
  if (const Status applied = apply(index.row(), column, entered); !applied) {
    emit refused(QString("“%1” was not taken: %2").arg(entered, to_qt(applied.error().message())));
    return false;
  }
  emit dataChanged(index.siblingAtColumn(0), index.siblingAtColumn(column_count - 1));
  return true;
}

}  // namespace wattlab::ui
