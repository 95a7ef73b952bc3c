// Serves sessions over standard input and output, so that the Python tests can reach a build for another
// CPU. Its client is stand_in/tercel/_core.py. All that is sent is 64-bit integers, and bytes after their
// count.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "formats/onnx/writer.h"
#include "graph/model_access.h"
#include "kernels/target.h"
#include "optimize/passes.h"
#include "optimize/write_back.h"
#include "runtime/program.h"
#include "tercel/session.h"

namespace tercel {
namespace {

/// The client ends the runner by closing its input.
void receive_bytes(void* memory, std::size_t size) {
  if (size > 0 && std::fread(memory, size, 1, stdin) != 1) std::_Exit(EXIT_SUCCESS);
}

std::int64_t receive_integer() {
  std::int64_t value = 0;
  receive_bytes(&value, sizeof(value));
  return value;
}

std::string receive_text() {
  std::string text(receive_integer(), '\0');
  receive_bytes(text.data(), text.size());
  return text;
}

template <class Item>
std::vector<Item> receive_list(Item (*receive_item)()) {
  std::vector<Item> items(receive_integer());
  for (Item& item : items) item = receive_item();
  return items;
}

Tensor receive_tensor() {
  const auto type = static_cast<DataType>(receive_integer());
  Tensor tensor = Tensor::zeros(receive_list(receive_integer), type);
  if (type == DataType::String) {
    for (std::string& text : tensor.mutable_values<std::string>()) text = receive_text();
  } else {
    receive_bytes(tensor.mutable_data(), receive_integer());
  }
  return tensor;
}

Value receive_value() {
  switch (static_cast<Value::Kind>(receive_integer())) {
    case Value::Kind::Tensor: return receive_tensor();
    case Value::Kind::Sequence: return Value::sequence(receive_list(receive_value));
    case Value::Kind::Map: {
      Tensor keys = receive_tensor();
      return Value::map(std::move(keys), receive_tensor());
    }
    default: return {};
  }
}

void send(std::int64_t value) { std::fwrite(&value, sizeof(value), 1, stdout); }

void send(std::string_view text) {
  send(std::ssize(text));
  if (!text.empty()) std::fwrite(text.data(), text.size(), 1, stdout);
}

void send(const ValueSpec& spec) {
  send(spec.name);
  send(spec.type);
}

void send(const Value& value);

template <class Item>
void send_list(std::span<const Item> items) {
  send(std::ssize(items));
  for (const Item& item : items) send(item);
}

void send_tensor(const Tensor& tensor) {
  send(static_cast<std::int64_t>(tensor.type()));
  send_list<std::int64_t>(tensor.shape());
  if (tensor.type() == DataType::String) return send_list(tensor.values<std::string>());
  send(std::string_view(static_cast<const char*>(tensor.data()), tensor.byte_size()));
}

void send(const Value& value) {
  send(static_cast<std::int64_t>(value.kind()));
  if (value.kind() == Value::Kind::Tensor) send_tensor(value.tensor());
  if (value.kind() == Value::Kind::Sequence) send_list(value.items());
  if (value.kind() == Value::Kind::Map) {
    send_tensor(value.map_keys());
    send_tensor(value.map_values());
  }
}

/// A reply starts with this or with an error's code. So a request is read in full before anything that may
/// throw, and answered only after it.
constexpr std::int64_t kSucceeded = 0;

using ServedSessions = std::map<std::int64_t, Session>;

void serve_open(ServedSessions& sessions) {
  const std::int64_t id = receive_integer();
  const std::string model = receive_text();
  SessionOptions options;
  options.threads = static_cast<int>(receive_integer());
  options.optimize = receive_integer() != 0;
  const Session& session =
      sessions.try_emplace(id, Model::from_bytes(bytes_of(model)), options).first->second;
  send(kSucceeded);
  send_list<ValueSpec>(session.inputs());
  send_list<ValueSpec>(session.outputs());
}

void serve_run(const ServedSessions& sessions) {
  const Session& session = sessions.at(receive_integer());
  const std::vector<std::string> output_names = receive_list(receive_text);
  std::map<std::string, Value> inputs;
  for (const std::string& name : receive_list(receive_text)) inputs[name] = receive_value();
  const std::vector<Value> outputs = session.run_named(inputs, output_names);
  send(kSucceeded);
  send_list<Value>(outputs);
}

void serve_steps() {
  const std::string bytes = receive_text();
  const Model model = Model::from_bytes(bytes_of(bytes));
  const Program program = compile(analyze(ModelAccess::definition(model)), /*threads=*/1, /*optimize=*/true);
  send(kSucceeded);
  send(std::ssize(program.steps));
  for (const Step& step : program.steps) send(step.node.op_type);
}

void serve_written_back() {
  const std::string bytes = receive_text();
  const bool simplified = receive_integer() != 0;
  const Model model = Model::from_bytes(bytes_of(bytes));
  const ModelDef& original = ModelAccess::definition(model);
  Analysis analysis = analyze(original);
  if (simplified) simplify(analysis);
  const std::vector<std::byte> encoded = encode_model(write_back(std::move(analysis), original));
  send(kSucceeded);
  send(std::string_view(reinterpret_cast<const char*>(encoded.data()), encoded.size()));
}

void serve_request(ServedSessions& sessions) {
  for (const std::int64_t id : receive_list(receive_integer)) sessions.erase(id);
  const std::string request = receive_text();
  if (request == "open") return serve_open(sessions);
  if (request == "run") return serve_run(sessions);
  if (request == "steps") return serve_steps();
  if (request == "written_back") return serve_written_back();
  if (request == "use_simd_target") {
    const std::string name = receive_text();
    use_simd_target(name.empty() ? std::nullopt : std::optional<std::string_view>(name));
    return send(kSucceeded);
  }
  if (request != "simd_targets" && request != "integer_targets") std::abort();
  send(kSucceeded);
  send_list<std::string>(request == "simd_targets" ? simd_targets() : integer_targets());
}

}  // namespace
}  // namespace tercel

int main() {
  tercel::ServedSessions sessions;
  for (;;) {
    try {
      tercel::serve_request(sessions);
    } catch (const tercel::Error& error) {
      tercel::send(static_cast<std::int64_t>(error.code()));
      tercel::send(error.what());
    }
    std::fflush(stdout);
  }
}
