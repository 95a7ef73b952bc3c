// Picture files as the elements of a model's input.
#pragma once

#include <exception>
#include <span>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "formats/dataset/listing.h"
#include "formats/dataset/sample_form.h"

namespace tercel {

struct PictureSample {
  std::vector<std::byte> elements;
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// What went wrong instead, if anything.
  std::exception_ptr failure;
};

/// Decodes a few files ahead on several threads, and gives them in their order.
class PictureQueue {
 public:
  /// Both must outlive the queue.
  PictureQueue(std::span<const DataFile> files, const PictureForm& form, int threads);

  /// It is valid until the next call, whose `index` must be larger.
  const PictureSample& at(std::size_t index);

 private:
  std::span<const DataFile> files_;
  const PictureForm& form_;
  ThreadPool pool_;
  /// Those of the files from `first_` up to `end_`.
  std::vector<PictureSample> samples_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

}  // namespace tercel
