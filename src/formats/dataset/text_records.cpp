#include <algorithm>
#include <map>
#include <utility>

#include "base/ascii.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/dataset/dialect.h"
#include "formats/dataset/header.h"
#include "formats/dataset/line_reader.h"
#include "formats/dataset/record_source.h"
#include "formats/dataset/row_parser.h"
#include "formats/recording/file_format.h"

namespace tercel {
namespace {

/// The lines that decide a file's dialect.
constexpr std::size_t kOpeningLines = 100;
constexpr std::size_t kOpeningBytes = std::size_t{256} << 10;

/// Ties go to the largest, since a damaged row is more often too short than too long.
template <class Key>
Key most_common(const std::map<Key, std::int64_t>& counts) {
  const auto by_count = [](const auto& a, const auto& b) { return a.second < b.second; };
  return counts.empty() ? Key() : std::max_element(counts.rbegin(), counts.rend(), by_count)->first;
}

/// A file that is no table at all is one bad row.
class RefusedRecords final : public RecordSource {
 public:
  explicit RefusedRecords(std::string reason) : reason_(std::move(reason)) {}

  const Record* next() override {
    if (!reason_.empty()) throw BadRow(std::exchange(reason_, ""));
    return nullptr;
  }
  std::int64_t line() const override { return kNoLine; }
  double progress() const override { return 1; }
  RowSize usual_size() const override { return {}; }
  const FeatureHeader& header() const override { return header_; }

 private:
  std::string reason_;
  FeatureHeader header_;
};

/// Escape and Ctrl-Z are left out, as terminals and DOS put them in text.
bool has_control_bytes(const NumberedLine& line) {
  return std::ranges::any_of(line.text, [](unsigned char c) {
    return c < ' ' && !is_ascii_space(static_cast<char>(c)) && c != '\x1A' && c != '\x1B';
  });
}

class TextRecords final : public RecordSource {
 public:
  /// Throws `BadRow` for a file that holds no table.
  TextRecords(const std::filesystem::path& path, TextLayout layout, const DataOptions& options)
      : file_(path.string()), options_(options), lines_(path, options.encoding) {
    std::error_code ignored;
    file_size_ = static_cast<double>(std::filesystem::file_size(path, ignored));
    read_opening();
    require_table();
    dialect_.has_gap = layout == TextLayout::TargetsAfterGap;
    dialect_.separator = choose_separator(unread(), dialect_.has_gap, options);
    usual_fields_ = count_usual_fields();
    columns_.is_label = layout == TextLayout::LabelColumn;
    if (columns_.is_label || layout == TextLayout::TargetColumns) find_columns();
    skip_headings();
    dialect_.decimal_mark = options.decimal_mark != 0 ? options.decimal_mark : decimal_mark_in(unread());
    parser_ = std::make_unique<RowParser>(dialect_, columns_, usual_fields_, options);
    find_features();
    usual_size_ = measure_opening();
    report_headings();
  }

  const Record* next() override {
    while (const std::optional<std::string_view> line = next_line()) {
      if (first_is_unclear_) check_unclear(*line);
      if (parser_->parse_plain(*line) || parse_fields(*line)) return &parser_->record();
    }
    return nullptr;
  }

  std::int64_t line() const override { return line_; }
  double progress() const override {
    return static_cast<double>(lines_.bytes_read()) / std::max(file_size_, 1.0);
  }
  RowSize usual_size() const override { return usual_size_; }
  const FeatureHeader& header() const override { return header_; }

 private:
  std::span<const NumberedLine> unread() const { return std::span(opening_).subspan(position_); }
  std::vector<std::string> texts_of(const NumberedLine& line) const {
    return split_fields(line.text, dialect_).texts;
  }

  std::optional<std::string_view> next_from_file() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      line_ = lines_.line_number();
      if (const std::string_view text = without_line_end(*line); !text.empty()) return text;
    }
    return std::nullopt;
  }

  std::optional<std::string_view> next_line() {
    if (position_ == opening_.size()) return next_from_file();
    line_ = opening_[position_].number;
    return opening_[position_++].text;
  }

  void read_opening() {
    for (std::size_t bytes = 0; opening_.size() < kOpeningLines && bytes < kOpeningBytes;) {
      const std::optional<std::string_view> line = next_from_file();
      if (!line) break;
      if (opening_.empty() && std::count(line->begin(), line->end(), '\0') * 3 > std::ssize(*line)) {
        fail(ErrorCode::InvalidArgument, "{}:{}: this is not {} text; if it is text, name its encoding{}",
             file_, line_, options_.encoding, options_.advice(", as in --encoding utf-16le"));
      }
      if (line_ <= options_.header_lines.value_or(0)) {
        if (skipped_.size() < kOpeningLines) skipped_.push_back({line_, std::string(*line)});
        headings_ = {{line_, std::string(*line)}};
      } else {
        opening_.push_back({line_, std::string(*line)});
        bytes += line->size();
      }
    }
  }

  void require_table() const {
    if (opening_.empty()) return;
    // A serial monitor's log may start with some noise.
    if (2 * std::ranges::count_if(opening_, has_control_bytes) > std::ssize(opening_))
      throw BadRow("the file is not text; save its readings as CSV");
    if (const auto name = text_format_name(opening_.front().text))
      throw BadRow(fmt::format("the file is {}, and not a table; save its readings as CSV", *name));
  }

  std::size_t count_usual_fields() const {
    std::map<std::size_t, std::int64_t> counts;
    for (const NumberedLine& line : opening_) ++counts[texts_of(line).size()];
    return most_common(counts);
  }

  void find_columns() {
    const auto is_name = [](const std::string& column) { return !column_index(column); };
    const auto named = std::find_if(options_.columns.begin(), options_.columns.end(), is_name);
    const std::vector<std::string> header =
        named == options_.columns.end() ? std::vector<std::string>() : take_header(*named);
    // With maxlen, rows may be of any length.
    if (options_.maxlen == 0) columns_.header_size = header.size();
    for (const std::string& column : options_.columns) {
      if (const std::optional<std::int64_t> index = column_index(column)) {
        columns_.indices.push_back(*index);
      } else {
        const std::vector<std::int64_t> found = columns_called(column, header);
        if (found.size() != 1) fail_column(column, std::ssize(found), header);
        columns_.indices.push_back(found.front());
      }
    }
  }

  /// The first line that has a field `name`. Only titles may come before it.
  std::vector<std::string> take_header(const std::string& name) {
    if (options_.header_lines)
      return headings_.empty() ? std::vector<std::string>() : texts_of(headings_.back());
    std::vector<std::string> widest;
    for (const NumberedLine& line : opening_) {
      std::vector<std::string> texts = texts_of(line);
      if (texts.size() > 1 && !columns_called(name, texts).empty()) {
        ++position_;
        headings_ = {line};
        return texts;
      }
      if (kind_of(line) != LineKind::Heading) break;
      skipped_.push_back(opening_[position_++]);
      if (texts.size() >= widest.size()) widest = std::move(texts);
    }
    return widest;
  }

  [[noreturn]] void fail_column(const std::string& name, std::int64_t count,
                                std::span<const std::string> header) const {
    if (count > 1) {
      fail(ErrorCode::InvalidArgument, "{}: {} columns are called '{}'; give an index instead", file_, count,
           name);
    }
    fail(ErrorCode::InvalidArgument, "{}: there is no column '{}': {}{}", file_, name,
         header.empty() ? "the file has no header, so give an index, from 0 or back from -1"
                        : "the header has " + quoted_names(header),
         suggestion(name, header));
  }

  LineKind kind_of(const NumberedLine& line) const {
    std::vector<std::string> texts = texts_of(line);
    const auto size = std::ssize(texts);
    if (columns_.is_label && !columns_.indices.empty() && size > 1) {
      const std::int64_t field = columns_.indices[0] + (columns_.indices[0] < 0 ? size : 0);
      if (field >= 0 && field < size) texts.erase(texts.begin() + field);
    }
    const LineKind kind = line_kind(texts, static_cast<std::size_t>(size) == usual_fields_);
    return kind == LineKind::Unclear && has_wanted_names(texts) ? LineKind::Heading : kind;
  }

  bool has_wanted_names(std::span<const std::string> texts) const {
    const std::vector<std::string>& wanted = options_.features.names;
    return !std::all_of(wanted.begin(), wanted.end(), column_index) &&
           count_named(texts, wanted) == wanted.size();
  }

  void report_headings() const {
    constexpr std::size_t kMostNotes = 3;
    if (skipped_.size() <= kMostNotes) {
      for (const NumberedLine& line : skipped_) {
        options_.on_note(fmt::format("{}:{}: skipped as a header or title: {}", file_, line.number,
                                     quoted_excerpt(line.text)));
      }
    } else if (unread().empty() && !options_.header_lines) {
      throw BadRow(
          fmt::format("expected rows of numbers, but the first {} lines have none, and start with {}{}",
                      skipped_.back().number, quoted_excerpt(skipped_.front().text),
                      options_.advice("; if the rows come later, pass --header")));
    } else {
      options_.on_note(fmt::format(
          "{}:{}: skipped as a header or title, with the lines up to {}: {}", file_, skipped_.front().number,
          options_.header_lines.value_or(skipped_.back().number), quoted_excerpt(skipped_.front().text)));
    }
  }

  void skip_headings() {
    if (options_.header_lines) return;
    for (; position_ < opening_.size(); ++position_) {
      const LineKind kind = kind_of(opening_[position_]);
      first_is_unclear_ = kind == LineKind::Unclear && columns_.header_size == 0;
      if (kind != LineKind::Heading) return check_numbered_columns(opening_[position_]);
      skipped_.push_back(opening_[position_]);
      if (columns_.header_size == 0) headings_.push_back(opening_[position_]);
    }
  }

  void find_features() {
    const std::vector<std::string>& wanted = options_.features.names;
    if (headings_.empty() && wanted.empty()) return;
    std::map<std::pair<std::size_t, std::size_t>, std::int64_t> counts;
    for (const NumberedLine& line : unread()) {
      const Fields fields = split_fields(line.text, dialect_);
      if (fields.texts.empty() || (dialect_.has_gap && fields.gaps.size() != 1)) continue;
      ++counts[{fields.texts.size(), dialect_.has_gap ? fields.gaps.front() : 0}];
    }
    if (counts.empty()) return;
    const auto [count, gap] = most_common(counts);
    const RowFields rows{columns_.header_size != 0 ? columns_.header_size : count, gap};
    const TableColumns table = find_header(headings_, dialect_, rows, columns_, wanted);
    const std::vector<std::size_t> picks = pick_features(table, file_, options_);
    header_ = {names_of_features(table), picks != table.features};
    if (!header_.is_rearranged) return;
    parser_->pick(picks, table.count);
    first_is_unclear_ = first_is_unclear_ && table.names.empty();
  }

  /// pandas heads nameless columns with their numbers, which would pass for readings.
  void check_numbered_columns(const NumberedLine& line) const {
    constexpr std::size_t kFewest = 3;
    const std::vector<std::string> texts = texts_of(line);
    if (columns_.header_size != 0 || !headings_.empty() || texts.size() < kFewest) return;
    if (!are_column_numbers(std::span(texts).first(std::max(kFewest, texts.size() - 1)))) return;
    const std::string place = fmt::format("{}:{}: {}", file_, line.number, quoted_excerpt(line.text));
    if (!options_.has_flags)
      return options_.on_note(place + " is read as data; if it is a header, delete it");
    fail(ErrorCode::InvalidArgument,
         "{} may be a row, or the header that pandas gives to nameless columns; pass --header {} if it is a "
         "header, or --header {} if it is a row",
         place, line.number, line.number - 1);
  }

  /// A first row with both words and numbers is bad, unless the user says that it is a header.
  void check_unclear(std::string_view line) {
    first_is_unclear_ = false;
    try {
      parse_fields(line);
    } catch (const BadRow& bad) {
      throw BadRow(bad.what() +
                   options_.advice(fmt::format("; if the line is a header, pass --header {}", line_)));
    }
  }

  char decimal_mark_in(std::span<const NumberedLine> lines) const {
    return choose_decimal_mark(lines, dialect_, file_, options_);
  }

  /// Returns false for a line of empty fields.
  bool parse_fields(std::string_view line) {
    if (parser_->dialect().decimal_mark == 0) {
      const NumberedLine numbered{line_, std::string(line)};
      parser_->set_decimal_mark(decimal_mark_in({&numbered, 1}));
    }
    Fields fields = split_fields(line, dialect_);
    if (fields.texts.empty()) return false;
    parser_->parse(std::move(fields));
    return true;
  }

  RowSize measure_opening() {
    std::map<RowSize, std::int64_t> counts;
    for (const NumberedLine& line : unread()) {
      try {
        const Record& record = parser_->record();
        if (!parser_->parse_plain(line.text) && !parse_fields(line.text)) continue;
        ++counts[{std::ssize(record.features), std::ssize(record.targets)}];
      } catch (const BadRow&) {
        continue;  // It is reported when its turn comes.
      }
    }
    return most_common(counts);
  }

  std::string file_;
  const DataOptions& options_;
  LineReader lines_;
  double file_size_ = 0;
  std::vector<NumberedLine> opening_;
  std::size_t position_ = 0;
  /// The lines that may be the header. Of those that `header_lines` covers, it is the last.
  std::vector<NumberedLine> headings_;
  /// The lines above the data, other than one that `--column` names.
  std::vector<NumberedLine> skipped_;
  FeatureHeader header_;
  bool first_is_unclear_ = false;
  Dialect dialect_;
  AnswerColumns columns_;
  std::size_t usual_fields_ = 0;
  RowSize usual_size_;
  std::unique_ptr<RowParser> parser_;
  std::int64_t line_ = 0;
};

}  // namespace

std::unique_ptr<RecordSource> open_text_records(const std::filesystem::path& path, TextLayout layout,
                                                const DataOptions& options) {
  if (const auto name = binary_format_name(first_bytes(path, kSignatureBytes)))
    return std::make_unique<RefusedRecords>(fmt::format("the file is {}, and not text", *name));
  try {
    return std::make_unique<TextRecords>(path, layout, options);
  } catch (const BadRow& refusal) {
    return std::make_unique<RefusedRecords>(refusal.what());
  }
}

}  // namespace tercel
