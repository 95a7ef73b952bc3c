#include "tercel/session.h"

#include "base/mapped_file.h"
#include "graph/model_access.h"
#include "runtime/stream_core.h"

namespace tercel {

Session::Session(const Model& model, const SessionOptions& options)
    : core_(read_in_place(ModelAccess::definition(model).source.files, [&] {
        return std::make_shared<SessionCore>(ModelAccess::definition(model), options);
      })) {}

Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

const std::vector<ValueSpec>& Session::inputs() const { return core_->inputs(); }
const std::vector<ValueSpec>& Session::outputs() const { return core_->outputs(); }
const std::vector<std::string>& Session::warnings() const { return core_->warnings(); }
int Session::threads() const { return core_->threads(); }
void Session::cancel() const { core_->limits().cancel(); }

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs) const { return core_->run(inputs); }

void Session::run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  core_->run_into(inputs, outputs);
}

std::vector<Value> Session::run_named(const std::map<std::string, Value>& inputs,
                                      const std::vector<std::string>& output_names) const {
  return core_->run_named(inputs, output_names);
}

Stream Session::stream(const std::map<std::string, std::string>& state) const {
  return Stream(std::make_unique<StreamCore>(core_, state));
}

Stream::Stream(std::unique_ptr<StreamCore> core) : core_(std::move(core)) {}
Stream::Stream(Stream&& other) noexcept = default;
Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

const std::vector<ValueSpec>& Stream::inputs() const { return core_->inputs(); }
const std::vector<ValueSpec>& Stream::outputs() const { return core_->outputs(); }
void Stream::reset() { core_->reset(); }
void Stream::truncate(std::int64_t length) { core_->truncate(length); }

std::vector<Tensor> Stream::run(const std::vector<Tensor>& inputs) { return core_->run(inputs); }

void Stream::run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  core_->run_into(inputs, outputs);
}

std::vector<Value> Stream::run_named(const std::map<std::string, Value>& inputs,
                                     const std::vector<std::string>& output_names) {
  return core_->run_named(inputs, output_names);
}

Runner& SessionAccess::runner(const Session& session) { return *session.core_; }
Runner& SessionAccess::runner(Stream& stream) { return *stream.core_; }

BoundRun SessionAccess::bind(const Session& session, const std::map<std::string, Value>& inputs) {
  return session.core_->bind(inputs);
}

}  // namespace tercel
