#include "formats/onnx_text/parser.h"

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/onnx_text/numbers.h"

namespace tercel {
namespace {

constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";

struct HeaderField {
  std::string_view key;
  FunctionRef<void()> read_value;
};

[[noreturn]] void fail_header_key(const Token& key, std::initializer_list<HeaderField> fields) {
  std::vector<std::string> known;
  for (const HeaderField& field : fields) known.emplace_back(field.key);
  const std::string advice = suggestion(key.text, known);
  fail_syntax(key.offset, "unknown header key {}{}", quoted_excerpt(key.text),
              advice.empty() ? "; expected one of " + join(known) : advice);
}

/// `<key: value, ...>`, if it is there.
void read_text_header(Lexer& lexer, std::initializer_list<HeaderField> fields) {
  if (!lexer.at("<")) return;
  lexer.read_list("<", ">", "the header", [&] {
    if (lexer.current().kind != TokenKind::Word) lexer.fail_expected("a header key such as opset_import");
    const auto* field = std::find_if(fields.begin(), fields.end(),
                                     [&](const HeaderField& candidate) { return lexer.at(candidate.key); });
    if (field == fields.end()) fail_header_key(lexer.current(), fields);
    lexer.take();
    lexer.expect(":", "after the header key");
    field->read_value();
  });
}

void read_opset_list(Lexer& lexer, std::vector<OpsetImport>& opsets) {
  lexer.read_list("[", "]", "the opsets", [&] {
    std::string domain = lexer.take_string("a domain (\"\" for the standard one)");
    lexer.expect(":", "and the opset's version");
    opsets.push_back({std::move(domain), read_integer(lexer)});
  });
}

/// A parameter that has a type is a value info too.
std::vector<std::string> read_function_parameters(Lexer& lexer, std::string_view items, Function& function) {
  std::vector<std::string> names;
  lexer.read_list("(", ")", items, [&] {
    ValueDecl value = read_value_decl(lexer);
    names.push_back(value.name);
    if (value.type.kind != TypeKind::Unknown) function.value_infos.push_back(std::move(value));
  });
  return names;
}

void read_function_attribute(Lexer& lexer, Function& function) {
  if (const Token next = lexer.peek(); next.is(":") || next.is("=")) {
    function.attribute_defaults.push_back(read_attribute(lexer));
  } else {
    function.attribute_names.push_back(lexer.take_name("the name of an attribute"));
  }
}

Function read_function_text(Lexer& lexer) {
  Function function;
  read_text_header(lexer, {{"domain", [&] { function.domain = lexer.take_string("a domain"); }},
                           {"overload", [&] { function.overload = lexer.take_string("an overload"); }},
                           {"opset_import", [&] { read_opset_list(lexer, function.opsets); }},
                           {"doc_string", [&] { function.annotations.doc = lexer.take_string("text"); }}});
  function.name = lexer.take_name("the name of a function");
  if (lexer.at("<")) {
    lexer.read_list("<", ">", "the function's attributes", [&] { read_function_attribute(lexer, function); });
  }
  function.inputs = read_function_parameters(lexer, "the function's inputs", function);
  lexer.expect("=>", "between the function's inputs and its outputs");
  function.outputs = read_function_parameters(lexer, "the function's outputs", function);
  if (lexer.at("<")) {
    lexer.read_list("<", ">", "the function's value infos",
                    [&] { function.value_infos.push_back(read_value_decl(lexer)); });
  }
  function.nodes = read_body(lexer);
  return function;
}

ModelDef read_model_text(Lexer& lexer) {
  ModelDef model;
  read_text_header(lexer,
                   {{"ir_version", [&] { model.ir_version = read_integer(lexer); }},
                    {"opset_import", [&] { read_opset_list(lexer, model.opsets); }},
                    {"producer_name", [&] { model.producer_name = lexer.take_string("a name"); }},
                    {"producer_version", [&] { model.producer_version = lexer.take_string("a version"); }},
                    {"domain", [&] { model.domain = lexer.take_string("a domain"); }},
                    {"model_version", [&] { model.model_version = read_integer(lexer); }},
                    {"doc_string", [&] { model.annotations.doc = lexer.take_string("text"); }},
                    {"metadata_props", [&] { model.annotations.metadata = read_string_pairs(lexer); }}});
  model.graph = read_graph(lexer);
  while (lexer.at("<") || lexer.current().is_name()) model.functions.push_back(read_function_text(lexer));
  return model;
}

}  // namespace

void read_whole_text(std::string_view text, FunctionRef<void(Lexer&)> read, const std::string& file_name) {
  if (text.starts_with(kUtf8ByteOrderMark)) text.remove_prefix(kUtf8ByteOrderMark.size());
  try {
    Lexer lexer(text);
    read(lexer);
    if (!lexer.at_end()) lexer.fail_expected("the end of the text");
  } catch (const Error& error) {
    rethrow_in_source({file_name, std::make_shared<const std::string>(text)}, error);
  }
}

ModelDef parse_model(Source source) {
  if (!source.text) fail(ErrorCode::InvalidArgument, "there is no text to parse");
  ModelDef model = parse_whole_text(*source.text, read_model_text, source.name);
  // Locations count from after the mark, which is no column of the first line.
  if (source.text->starts_with(kUtf8ByteOrderMark)) {
    source.text = std::make_shared<const std::string>(source.text->substr(kUtf8ByteOrderMark.size()));
  }
  model.source = std::move(source);
  return model;
}

Function parse_function(std::string_view text) { return parse_whole_text(text, read_function_text); }

}  // namespace tercel
