#include "c_api/guard.h"

#include <new>

namespace tercel {
namespace {

constexpr bool is_same_code(ErrorCode code, tercel_status status) { return static_cast<int>(code) == status; }
static_assert(is_same_code(ErrorCode::InvalidArgument, TERCEL_INVALID_ARGUMENT) &&
              is_same_code(ErrorCode::InvalidModel, TERCEL_INVALID_MODEL) &&
              is_same_code(ErrorCode::Unsupported, TERCEL_UNSUPPORTED) &&
              is_same_code(ErrorCode::Io, TERCEL_IO_ERROR) &&
              is_same_code(ErrorCode::Internal, TERCEL_INTERNAL_ERROR) &&
              is_same_code(ErrorCode::Cancelled, TERCEL_CANCELLED) &&
              is_same_code(ErrorCode::LimitExceeded, TERCEL_LIMIT_EXCEEDED));

constexpr const char* kOutOfMemoryText = "there is not enough memory; try a smaller batch or smaller inputs";

thread_local const char* last_error_text = "";

tercel_status note_out_of_memory() noexcept {
  last_error_text = kOutOfMemoryText;
  return TERCEL_OUT_OF_MEMORY;
}

tercel_status note_failure(tercel_status status, const char* message) noexcept {
  thread_local std::string kept;
  try {
    kept = message;
  } catch (const std::bad_alloc&) {
    return note_out_of_memory();
  }
  last_error_text = kept.c_str();
  return status;
}

}  // namespace

tercel_status status_of_call(FunctionRef<void()> action) noexcept {
  try {
    action();
    return TERCEL_OK;
  } catch (const Error& error) {
    return note_failure(static_cast<tercel_status>(error.code()), error.what());
  } catch (const BufferTooSmall& error) {
    return note_failure(TERCEL_BUFFER_TOO_SMALL, error.what());
  } catch (const std::bad_alloc&) {
    return note_out_of_memory();
  } catch (const std::length_error&) {
    return note_out_of_memory();
  } catch (const std::exception& error) {
    return note_failure(TERCEL_INTERNAL_ERROR, error.what());
  } catch (...) {
    return note_failure(TERCEL_INTERNAL_ERROR, "an unknown exception was thrown");
  }
}

}  // namespace tercel

const char* tercel_last_error() { return tercel::last_error_text; }
