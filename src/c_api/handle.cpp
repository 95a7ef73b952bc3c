#include "c_api/handle.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "c_api/guard.h"

namespace tercel {
namespace {

/// The size of the first version of `tercel_options`, and one that no version will reach.
constexpr std::uint64_t kLeastOptionsBytes = 32;
constexpr std::uint64_t kMostOptionsBytes = 4096;

SessionOptions read_c_options(const tercel_options* options) {
  if (!options) return {};
  if (options->struct_size < kLeastOptionsBytes || options->struct_size > kMostOptionsBytes) {
    fail(ErrorCode::InvalidArgument, "options.struct_size is {}; start from TERCEL_OPTIONS_INIT",
         options->struct_size);
  }
  const auto* bytes = reinterpret_cast<const char*>(options);
  // An older caller's struct ends early, and the members that it lacks stay 0.
  tercel_options known = {};
  const std::size_t shared = std::min<std::size_t>(options->struct_size, sizeof known);
  std::memcpy(&known, options, shared);
  if (std::any_of(bytes + shared, bytes + options->struct_size, std::identity())) {
    fail(ErrorCode::Unsupported, "an option is set that Tercel {} does not know; use a newer library",
         tercel_version());
  }
  return {.threads = known.threads,
          .optimize = known.no_optimize == 0,
          .memory_budget = known.memory_budget,
          .time_limit = std::chrono::microseconds(known.time_limit_us),
          .allow_newer_opset = known.allow_newer_opset != 0};
}

tercel_spec c_spec(const ValueSpec& spec, CStorage& storage) {
  tercel_spec result{.name = spec.name.c_str(),
                     .type_text = spec.type.c_str(),
                     .type = static_cast<tercel_type>(spec.element_type),
                     .rank = -1};
  if (!spec.shape) return result;
  Shape sizes;
  std::vector<std::string> names;
  for (const Dimension& dimension : *spec.shape) {
    sizes.push_back(dimension.size.value_or(-1));
    names.push_back(dimension.name);
  }
  result.rank = static_cast<std::int32_t>(sizes.size());
  result.shape = storage.array(std::move(sizes));
  result.dimension_names = storage.texts(std::move(names));
  return result;
}

const tercel_spec* const* c_specs(std::span<const ValueSpec> specs, CStorage& storage) {
  std::vector<const tercel_spec*> pointers;
  for (const ValueSpec& spec : specs) pointers.push_back(storage.keep(c_spec(spec, storage)));
  return storage.array(std::move(pointers));
}

tercel_info c_info(const Model& model, const Session& session, CStorage& storage) {
  const std::vector<std::string> labels = model.labels();
  std::vector<std::string> keys;
  std::vector<std::string> values;
  for (const auto& [key, value] : model.metadata()) {
    keys.push_back(key);
    values.push_back(value);
  }
  return {.input_count = session.inputs().size(),
          .inputs = c_specs(session.inputs(), storage),
          .output_count = session.outputs().size(),
          .outputs = c_specs(session.outputs(), storage),
          .label_count = labels.size(),
          .labels = storage.texts(labels),
          .warning_count = session.warnings().size(),
          .warnings = storage.texts(session.warnings()),
          .metadata_count = keys.size(),
          .metadata_keys = storage.texts(keys),
          .metadata_values = storage.texts(values),
          .threads = session.threads()};
}

tercel_status open_c_session(FunctionRef<Model()> load, const tercel_options* options,
                             tercel_session** session) {
  return status_of_call([&] {
    *non_null(session, "session") = nullptr;
    const SessionOptions session_options = read_c_options(options);
    *session = new tercel_session(load(), session_options);
  });
}

}  // namespace

SpecIndex::SpecIndex(std::span<const ValueSpec> specs, std::string_view role) : specs_(specs), role_(role) {
  for (size_t i = 0; i < specs.size(); ++i) positions_.emplace(specs[i].name, i);
}

std::optional<size_t> SpecIndex::find(const char* name, size_t index) const {
  if (index < specs_.size() && (!name || std::strcmp(specs_[index].name.c_str(), name) == 0)) return index;
  const auto found = name ? positions_.find(name) : positions_.end();
  return found != positions_.end() ? std::optional(found->second) : std::nullopt;
}

size_t SpecIndex::at(const char* name, size_t index) const {
  if (const std::optional<size_t> position = find(name, index)) return *position;
  std::vector<std::string> names;
  for (const ValueSpec& spec : specs_) names.push_back(spec.name);
  if (!name) {
    fail(ErrorCode::InvalidArgument, "{} {} has no name, and the model has only {} ({})", role_, index,
         counted(std::ssize(names), role_), join(names));
  }
  fail(ErrorCode::InvalidArgument, "the model has no {} '{}'; its {}s are: {}{}", role_, name, role_,
       join(names), suggestion(name, names));
}

}  // namespace tercel

tercel_session::tercel_session(const tercel::Model& model, const tercel::SessionOptions& options)
    : session(model, options), calls(tercel::SessionAccess::runner(session)) {
  static_cast<tercel_info&>(info) = tercel::c_info(model, session, info.storage);
}

// The copy of `info` shares what the session's points to.
tercel_stream::tercel_stream(const tercel_session& session, const std::map<std::string, std::string>& state)
    : stream(session.session.stream(state)),
      calls(tercel::SessionAccess::runner(stream)),
      info(session.info) {
  info.input_count = stream.inputs().size();
  info.inputs = tercel::c_specs(stream.inputs(), info.storage);
  info.output_count = stream.outputs().size();
  info.outputs = tercel::c_specs(stream.outputs(), info.storage);
}

tercel_status tercel_session_open(const char* path, const tercel_options* options, tercel_session** session) {
  using namespace tercel;
  return open_c_session([&] { return Model::load(non_null(path, "path")); }, options, session);
}

tercel_status tercel_session_open_memory(const void* data, size_t bytes, const tercel_options* options,
                                         tercel_session** session) {
  using namespace tercel;
  const auto load = [&] {
    return Model::from_bytes(c_array(static_cast<const std::byte*>(data), bytes, "data"));
  };
  return open_c_session(load, options, session);
}

void tercel_session_close(tercel_session* session) { delete session; }

const tercel_info* tercel_session_info(const tercel_session* session) {
  return session ? &session->info : nullptr;
}

void tercel_session_cancel(const tercel_session* session) {
  if (session) session->session.cancel();
}

tercel_status tercel_stream_open(const tercel_session* session, const tercel_state* state, size_t state_count,
                                 tercel_stream** stream) {
  using namespace tercel;
  return status_of_call([&] {
    *non_null(stream, "stream") = nullptr;
    std::map<std::string, std::string> pairs;
    for (const tercel_state& pair : c_array(state, state_count, "state")) {
      if (!pairs.emplace(non_null(pair.input, "a state's input"), non_null(pair.output, "a state's output"))
               .second)
        fail(ErrorCode::InvalidArgument, "state '{}' is given twice", pair.input);
    }
    *stream = new tercel_stream(*non_null(session, "session"), pairs);
  });
}

void tercel_stream_close(tercel_stream* stream) { delete stream; }

const tercel_info* tercel_stream_info(const tercel_stream* stream) {
  return stream ? &stream->info : nullptr;
}

tercel_status tercel_stream_reset(tercel_stream* stream) {
  return tercel::status_of_call([&] { tercel::non_null(stream, "stream")->stream.reset(); });
}

tercel_status tercel_stream_truncate(tercel_stream* stream, int64_t length) {
  return tercel::status_of_call([&] { tercel::non_null(stream, "stream")->stream.truncate(length); });
}
