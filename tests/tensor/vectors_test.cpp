// The vectors that keep this Tensor and Java's in step. test_vectors.py describes them.
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

#include "tercel/tensor.h"

namespace tercel {
namespace {

Shape vector_integers(std::string text) {
  std::replace_if(text.begin(), text.end(), [](char c) { return c != '-' && std::isdigit(c) == 0; }, ' ');
  std::istringstream words(text);
  Shape numbers;
  for (int64_t number = 0; words >> number;) numbers.push_back(number);
  return numbers;
}

Tensor vector_field_tensor(const std::string& field) {
  std::istringstream words(field);
  std::string type;
  std::string shape;
  words >> type >> shape;
  if (type == "float") {
    std::vector<float> values;
    for (std::string word; words >> word;) values.push_back(std::stof(word));
    return {values, vector_integers(shape)};
  }
  const std::map<std::string, DataType> types{{"int64", DataType::Int64},
                                              {"int32", DataType::Int32},
                                              {"uint8", DataType::UInt8},
                                              {"bool", DataType::Bool}};
  return Tensor(vector_integers(field.substr(field.find(']'))), vector_integers(shape)).cast(types.at(type));
}

std::vector<Tensor> apply_vector_operation(const std::string& operation, const Tensor& x) {
  const Shape arguments = vector_integers(operation);
  if (operation == "flatten") return {x.flatten()};
  if (operation == "argmax") return {x.argmax()};
  if (operation == "softmax") return {x.softmax()};
  if (operation.starts_with("reshape")) return {x.reshape(arguments)};
  if (operation.starts_with("slice")) return {x.slice(arguments[0], arguments[1], arguments[2])};
  if (operation.starts_with("topk")) {
    const TopK top = x.top_k(arguments[0]);
    return {top.values, top.indices};
  }
  EXPECT_EQ(operation, "bytes");
  const std::vector<std::byte> bytes = x.to_bytes();
  EXPECT_EQ(Tensor::from_bytes(bytes, x.shape(), x.type()).to_bytes(), bytes);
  return {Tensor::from_bytes(bytes, {std::ssize(bytes)}, DataType::UInt8)};
}

void expect_vector_result(const Tensor& actual, const Tensor& expected) {
  ASSERT_EQ(actual.type(), expected.type());
  ASSERT_EQ(actual.shape(), expected.shape());
  if (actual.type() != DataType::Float32) {
    EXPECT_EQ(actual.to_bytes(), expected.to_bytes());
    return;
  }
  for (int64_t i = 0; i < actual.size(); ++i) {
    const float value = actual.values<float>()[i];
    const float wanted = expected.values<float>()[i];
    EXPECT_TRUE(value == wanted || (std::isnan(value) && std::isnan(wanted)))
        << value << " is not " << wanted;
  }
}

void check_vector_line(const std::string& line) {
  SCOPED_TRACE(line);
  std::vector<std::string> fields;
  for (size_t start = 0; start < line.size(); start += fields.back().size() + 3)
    fields.push_back(line.substr(start, line.find(" | ", start) - start));
  const Tensor input = vector_field_tensor(fields[1]);
  if (fields[0] == "text") {
    EXPECT_EQ(input.to_string(), fields[2]);
  } else if (fields[2] == "error") {
    EXPECT_THROW(apply_vector_operation(fields[0], input), Error);
  } else {
    const std::vector<Tensor> results = apply_vector_operation(fields[0], input);
    ASSERT_EQ(results.size() + 2, fields.size());
    for (size_t i = 0; i < results.size(); ++i)
      expect_vector_result(results[i], vector_field_tensor(fields[i + 2]));
  }
}

TEST(TensorVectors, AllHold) {
  std::ifstream file(TERCEL_TENSOR_VECTORS);
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) check_vector_line(line);
  EXPECT_GT(count, 100);
}

}  // namespace
}  // namespace tercel
