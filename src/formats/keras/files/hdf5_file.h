// The little of HDF5 that Keras uses, through the HDF5 library.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

bool is_hdf5(std::span<const std::byte> bytes);

/// Owns one of the library's identifiers. A negative one, which is how a call fails, is an error.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(std::int64_t id);
  Hdf5Handle(Hdf5Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Hdf5Handle& operator=(Hdf5Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Hdf5Handle();

  std::int64_t id() const { return id_; }

 private:
  std::int64_t id_;
};

/// A file in memory, read in place. It cannot make the library open another file or load a plug-in.
/// Not every build of the library is thread-safe, so a second `Hdf5File` waits until the first is gone.
class Hdf5File {
 public:
  explicit Hdf5File(std::span<const std::byte> bytes);

  bool has(const std::string& path) const { return find(path).has_value(); }
  bool has_attribute(const std::string& path, const std::string& name) const;
  /// An attribute that holds one text or a list of them.
  std::vector<std::string> texts(const std::string& path, const std::string& name) const;
  /// Nothing if the attribute is absent.
  std::optional<std::string> text(const std::string& path, const std::string& name) const;
  /// A data set as float32, or nothing if it does not hold numbers.
  std::optional<Tensor> numbers(const std::string& path);

 private:
  /// Holds the library for one file, with plug-ins and the printing of errors off.
  class LibraryLock {
   public:
    LibraryLock();
    ~LibraryLock();

   private:
    std::scoped_lock<std::mutex> lock_;
    unsigned plugin_state_ = 0;
  };

  std::optional<Hdf5Handle> find(const std::string& path) const;
  Hdf5Handle open(const std::string& path) const;
  std::optional<Tensor> read_numbers(const Hdf5Handle& data);

  LibraryLock lock_;
  Hdf5Handle file_;
  std::uint64_t size_;
  /// Counting down stops data sets that share their bytes from adding up to more than the file.
  std::uint64_t unread_bytes_;
  std::uint64_t unpacked_bytes_left_;
};

}  // namespace tercel
