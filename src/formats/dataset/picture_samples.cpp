#include "formats/dataset/picture_samples.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/run_watch.h"

namespace tercel {
namespace {

template <std::size_t kBytes>
void look_up_levels(const Picture& picture, const PictureForm& form, std::byte* elements) {
  const std::int64_t channels = form.elements.shape()[0];
  const std::int64_t pixels = picture.width() * picture.height();
  const std::int64_t source_step = picture.channels();
  const std::size_t step = (form.channels_first ? 1 : channels) * kBytes;
  for (std::int64_t c = 0; c < channels; ++c) {
    const std::uint8_t* levels = picture.row(0) + (source_step == 1 ? 0 : form.is_bgr ? 2 - c : c);
    const std::byte* table = static_cast<const std::byte*>(form.elements.data()) + c * 256 * kBytes;
    std::byte* target = elements + c * (form.channels_first ? pixels : 1) * kBytes;
    for (std::int64_t i = 0; i < pixels; ++i)
      std::memcpy(target + i * step, table + levels[i * source_step] * kBytes, kBytes);
  }
}

void make_picture_sample(const std::string& path, const PictureForm& form, PictureSample& sample) {
  const std::int64_t channels = form.elements.shape()[0];
  Picture picture = read_picture(path);
  picture = resized(channels == 1 ? in_grey(std::move(picture)) : std::move(picture), form.resizing);
  sample.height = picture.height();
  sample.width = picture.width();
  if (form.pixels > 0 && sample.height * sample.width != form.pixels) {
    fail(ErrorCode::InvalidArgument,
         "the picture has {} x {} pixels, but the model takes {}, in a flat input that shows no size to "
         "resize "
         "to; resize it first",
         sample.width, sample.height, form.pixels);
  }
  const std::size_t bytes = element_size(form.elements.type());
  sample.elements.resize(sample.height * sample.width * channels * bytes);
  const auto look_up = bytes == 1   ? look_up_levels<1>
                       : bytes == 2 ? look_up_levels<2>
                       : bytes == 4 ? look_up_levels<4>
                                    : look_up_levels<8>;
  look_up(picture, form, sample.elements.data());
}

/// Enough that the threads seldom wait for one another. Pictures that keep their size may be huge.
std::size_t pictures_ahead(const PictureForm& form, std::size_t threads) {
  const bool has_fixed_size = form.pixels > 0 || (form.resizing.width > 0 && form.resizing.height > 0);
  return has_fixed_size && threads > 1 ? 8 * threads : threads;
}

}  // namespace

PictureQueue::PictureQueue(std::span<const DataFile> files, const PictureForm& form, int threads)
    : files_(files),
      form_(form),
      pool_(static_cast<int>(std::min<std::size_t>(threads, files.size()))),
      samples_(pictures_ahead(form, pool_.threads())) {}

const PictureSample& PictureQueue::at(std::size_t index) {
  if (index < end_) return samples_[index - first_];
  RunWatch::check_caller();
  first_ = index;
  end_ = std::min(index + samples_.size(), files_.size());
  pool_.share(static_cast<std::int64_t>(end_ - first_), [&](std::int64_t begin, std::int64_t end, int) {
    for (std::int64_t i = begin; i < end; ++i) {
      samples_[i].failure = nullptr;
      try {
        make_picture_sample(files_[first_ + i].path, form_, samples_[i]);
      } catch (...) {
        samples_[i].failure = std::current_exception();
      }
    }
  });
  return samples_.front();
}

}  // namespace tercel
