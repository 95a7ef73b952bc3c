#include "formats/dataset/data_set.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "support/errors.h"
#include "support/temporary_folder.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using NumberRows = std::vector<std::vector<double>>;

class DataSetTest : public testing::Test {
 protected:
  /// Each row's features, and then its targets.
  NumberRows read(std::string_view text, const RowRules& rules = {}) {
    options_.has_flags = true;
    options_.on_note = [this](const std::string& note) { notes_.push_back(note); };
    NumberRows rows;
    DataSet(folder_.write("rows.txt", text), options_).read(rules, [&](const Row& row, double) {
      rows.emplace_back(row.features.begin(), row.features.end());
      rows.back().insert(rows.back().end(), row.targets.begin(), row.targets.end());
      lines_.push_back(row.place.line);
    });
    return rows;
  }

  testing::AssertionResult refuses(std::string_view text, std::initializer_list<std::string_view> parts,
                                   const RowRules& rules = {}) {
    return fails_with([&] { read(text, rules); }, parts);
  }

  const RowRules regression_{.mode = DataMode::Regression};
  TemporaryFolder folder_;
  DataOptions options_;
  std::vector<std::string> notes_;
  std::vector<std::int64_t> lines_;
};

TEST_F(DataSetTest, ReadsRowsAsPeopleSaveThem) {
  for (const char* text : {"1.5,-2,3\n4,5,0.25", "1.5,-2,3\r\n4,5,0.25\r\n", "1.5,-2,3\r4,5,0.25\r",
                           "\uFEFF1.5,-2,3\n4,5,0.25\n", " 1.5 , -2,\t3 \n4, 5, 0.25\n",
                           "1.5\t-2\t3\n4\t5\t0.25\t\n", "1,5\t-2\t3\n4\t5\t0,25\n", "1.5  -2 3\n4 5 0.25\n",
                           "1,5;-2;3\n4; 5; 0,25;\n", "1.5;-2;3\n4;5;0.25\n", "1.5,-2,3,\n4,5,0.25,,\n",
                           "1.5,-2,3;\n4,5,0.25;\n", "\n1.5,-2,3\n \n,,\n\"\",\"\"\n4,5,0.25\n\n",
                           "\"1,5\",-2,3\n4,\"5\",\"0,25\"\n", "+15e-1,\u22122,3.\n4\u00A0,05,.25\n"}) {
    EXPECT_EQ(read(text), NumberRows({{1.5, -2, 3}, {4, 5, 0.25}})) << text;
  }
  EXPECT_THAT(notes_, ElementsAre());
}

TEST_F(DataSetTest, FindsTheTargetsAfterWhitespace) {
  for (const char* text :
       {"1,2.5 3", "1, 2.5 3 ", "1,2.5\t3", "1 , 2.5   3,", "1;2,5 3", "1\t2.5 3", R"("1","2.5 3")"}) {
    EXPECT_EQ(read(text, {.mode = DataMode::Regression, .size = {2, 1}}), NumberRows({{1, 2.5, 3}})) << text;
  }
  EXPECT_TRUE(refuses("1 2 3", {"rows.txt:1:", "3 parts"}, regression_));
  EXPECT_TRUE(refuses("1 2\n3 4\n5", {"rows.txt:3:", "only one part"}, regression_));
  EXPECT_TRUE(refuses("1 2\n3 4\n5 6,7", {"rows.txt:3:", "2 targets"}, regression_));
}

TEST_F(DataSetTest, RoundsAsStrtodDoesAcrossBlocks) {
  std::mt19937_64 random(1);
  NumberRows expected;
  std::string text;
  for (int i = 0; i < 20000; ++i) {
    std::string number = std::to_string(random() >> (random() % 64));
    number.insert(random() % (number.size() + 1), ".");
    number = (i % 2 == 0 ? "-" : "") + number + (i % 7 == 0 ? "E-12" : "");
    expected.push_back({std::strtod(number.c_str(), nullptr), static_cast<double>(i)});
    text += fmt::format("{},{}\n", number, i);
  }
  EXPECT_TRUE(read(text) == expected);
  EXPECT_EQ(lines_.back(), 20000);
}

TEST_F(DataSetTest, ReportsHeadings) {
  EXPECT_EQ(read("Walk; day 2 of the trial\n\n# 100 Hz\nax,ay,az,溫度\n1,2,3,4\n"),
            NumberRows({{1, 2, 3, 4}}));
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("rows.txt:1: skipped"), HasSubstr(":3:"), HasSubstr(":4:")));
  EXPECT_THAT(lines_, ElementsAre(5));
  EXPECT_TRUE(refuses("0,1,2\n5,6,7\n", {"rows.txt:1:", "--header 1", "--header 0"}));
}

TEST_F(DataSetTest, TakesNoBadRowForAHeader) {
  EXPECT_TRUE(refuses("x,2,3\n4,5,6", {"rows.txt:1:", "--header 1"}));
  EXPECT_TRUE(refuses("nan,nan\n4,5", {"rows.txt:1:", "finite"}));
  EXPECT_TRUE(refuses("1x,2y\n4,5", {"rows.txt:1:", "'1x'"}));
  EXPECT_TRUE(refuses("4,5\nx,y\n", {"rows.txt:2:", "'x'"}));
  EXPECT_TRUE(refuses("2\n3,4\n5,6", {"rows.txt:1:", "1 feature, but other rows have 2"}));
  options_.header_lines = 0;
  EXPECT_TRUE(refuses("x,y\n4,5", {"rows.txt:1:", "'x'"}));
}

TEST_F(DataSetTest, RefusesWhatIsNoReading) {
  for (const char* value : {"nan", "-inf", "1e39", "1e999", "1_0", "0x1", "--1", "1e", "1.2.3", "-", "",
                            "1 2", "\"1", "1\3772"}) {
    EXPECT_TRUE(refuses(fmt::format("1,2\n3,4\n{},5\n", value), {"rows.txt:3:"})) << value;
  }
  EXPECT_TRUE(refuses("\n\n", {"no rows"}));
  EXPECT_TRUE(refuses(std::string(17 << 20, '1'), {"rows.txt:1:", "longer than 16 MB"}));
}

TEST_F(DataSetTest, NeverGuessesAtThousands) {
  EXPECT_TRUE(refuses("1,5;2\n1.234;3", {"rows.txt:2:", "'1.234'", "--decimal comma"}));
  EXPECT_TRUE(refuses("7;2\n1.234;3", {"rows.txt:2:", "'1.234'", "--decimal"}));
  EXPECT_TRUE(refuses("1,234\t3", {"rows.txt:1:", "'1,234'", "--decimal"}));
  EXPECT_TRUE(refuses("1,5 2,5", {"rows.txt:1:", "--decimal comma"}));
  EXPECT_TRUE(refuses("1 2\n3 4\n1,5 2", {"rows.txt:3:", "--decimal"}));
  EXPECT_TRUE(refuses("1 2\n3 4\n1,5 2", {"rows.txt:3:", "--decimal comma"}, regression_));
  EXPECT_EQ(read("-2\u00A0038,5;1\u202F234\u202F567;0,5"), NumberRows({{-2038.5, 1234567, 0.5}}));
  EXPECT_TRUE(refuses("1,5;2\u00A003", {"rows.txt:1:", "not a number"}));
  EXPECT_EQ(read("1.234,5;1.234.567"), NumberRows({{1234.5, 1234567}}));
  options_.decimal_mark = ',';
  EXPECT_EQ(read("1,5 1.234"), NumberRows({{1.5, 1234}}));
  options_.decimal_mark = '.';
  EXPECT_EQ(read("1.234;3"), NumberRows({{1.234, 3}}));
}

TEST_F(DataSetTest, LearnsTheDecimalMarkLate) {
  std::string text;
  for (int i = 0; i < 200; ++i) text += "1\t2\n";
  EXPECT_THAT(read(text + "1,5\t2\n").back(), ElementsAre(1.5, 2));
  EXPECT_TRUE(refuses(text + "1,5\t2\n2.5\t1\n", {"rows.txt:202:", "decimal mark is the comma"}));
}

TEST_F(DataSetTest, FindsColumns) {
  options_.columns = {"z", "0"};
  EXPECT_EQ(read("Title\nx;y;z\n1;2,5;3\n", regression_), NumberRows({{2.5, 3, 1}}));
  EXPECT_TRUE(refuses("x,y,z\n1,2,3,4\n", {"rows.txt:2:", "the header has 3"}, regression_));
  EXPECT_TRUE(refuses("x,y,w\n1,2,3\n", {"no column 'z'", "'x', 'y', 'w'"}, regression_));
  EXPECT_TRUE(refuses("z,y,z\n1,2,3\n", {"2 columns are called 'z'"}, regression_));
  EXPECT_TRUE(refuses("z,y\n1,2\n", {"named twice"}, regression_));
  options_.columns = {"-4"};
  EXPECT_TRUE(refuses("1,2,3\n", {"no column -4"}, regression_));
  EXPECT_TRUE(refuses("1,2,3\n", {"no column -4"}, {.mode = DataMode::Categorical}));
}

}  // namespace
}  // namespace tercel
