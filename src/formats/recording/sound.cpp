#include "formats/recording/sound.h"

#include <samplerate.h>
#include <sndfile.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <fstream>
#include <numeric>
#include <vector>

#include "base/arithmetic.h"
#include "base/run_watch.h"
#include "base/text.h"
#include "formats/recording/file_format.h"

namespace tercel {
namespace {

constexpr int64_t kFramesInBlock = 1024;

void check_sound_length(int64_t frames, int64_t channels, int64_t rate) {
  constexpr int64_t kMostSamples = int64_t{1} << 28;
  if (frames <= kMostSamples / channels) return;
  fail(ErrorCode::LimitExceeded,
       "the recording lasts {} s, which is over the limit of {} samples at {} Hz in {}; split it first",
       frames / rate, kMostSamples, rate, counted(channels, "channel"));
}

}  // namespace

/// Gives the channels that are wanted, and silence after the end.
class SoundReader::File {
 public:
  File(const std::filesystem::path& path, int64_t channels) : channels_(channels) {
    if (!std::ifstream(path)) fail(ErrorCode::Io, "the file cannot be opened");
    if (const std::string start = first_bytes(path, kSignatureBytes); !is_wav(start))
      fail_format(start, "a WAV recording");
    file_.reset(sf_open(path.c_str(), SFM_READ, &info_));
    if (!file_) fail_decoding();
    check_sound_length(info_.frames, info_.channels, info_.samplerate);
    require_whole(std::filesystem::file_size(path));
    if (info_.channels != channels && info_.channels != 1 && channels != 1) {
      fail(ErrorCode::InvalidArgument, "the recording has {} channels, but the model takes {}; mix it first",
           info_.channels, channels);
    }
  }

  const SF_INFO& info() const { return info_; }

  void read(std::span<double> samples) {
    while (!samples.empty()) {
      const int64_t frames = std::min(std::ssize(samples) / channels_, kFramesInBlock);
      read_block(frames);
      if (info_.channels == channels_) {
        std::ranges::copy(block_, samples.begin());
      } else {
        for (int64_t i = 0; i < frames; ++i) {
          const auto frame = block_.begin() + i * info_.channels;
          std::fill_n(samples.begin() + i * channels_, channels_,
                      std::accumulate(frame, frame + info_.channels, 0.0) / info_.channels);
        }
      }
      samples = samples.subspan(frames * channels_);
    }
  }

 private:
  [[noreturn]] void fail_decoding() const {
    fail(ErrorCode::InvalidArgument, "the WAV recording cannot be decoded: {}", sf_strerror(file_.get()));
  }

  /// libsndfile reads as much as there is without a word.
  void require_whole(std::uintmax_t file_size) const {
    // Programs that write to a pipe cannot go back, and give about 2 or 4 GB as the length.
    constexpr unsigned kLeastPlaceholder = 0x7FFF0000;
    SF_CHUNK_INFO chunk{.id = "data", .id_size = 4};
    const SF_CHUNK_ITERATOR* data = sf_get_chunk_iterator(file_.get(), &chunk);
    if (!data || sf_get_chunk_size(data, &chunk) != SF_ERR_NO_ERROR) return;
    if (chunk.datalen <= file_size || chunk.datalen >= kLeastPlaceholder) return;
    fail(ErrorCode::InvalidArgument,
         "the WAV recording is cut short: it should have over {} bytes, but has {}", chunk.datalen,
         file_size);
  }

  void read_block(int64_t frames) {
    RunWatch::check_caller();
    block_.assign(frames * info_.channels, 0);
    const int64_t wanted = std::min<int64_t>(frames, info_.frames - position_);
    if (wanted > 0 && sf_readf_double(file_.get(), block_.data(), wanted) != wanted) {
      fail(ErrorCode::InvalidArgument, "the WAV recording cannot be decoded after sample {}", position_);
    }
    const auto bad = std::ranges::find_if_not(block_, [](double x) { return std::abs(x) <= FLT_MAX; });
    if (bad != block_.end()) {
      fail(ErrorCode::InvalidArgument, "sample {}, {}, is not a finite number within the range of float32",
           position_ + (bad - block_.begin()) / info_.channels, *bad);
    }
    position_ += wanted;
  }

  int64_t channels_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  std::vector<double> block_;
  int64_t position_ = 0;
};

class SoundReader::Resampler {
 public:
  Resampler(int64_t from, int64_t to, int64_t channels)
      : channels_(channels),
        block_(kFramesInBlock * channels),
        input_(block_.size()),
        output_(block_.size()),
        job_{.data_in = input_.data(),
             .data_out = output_.data(),
             .src_ratio = static_cast<double>(to) / static_cast<double>(from)} {
    if (src_is_valid_ratio(job_.src_ratio) == 0) {
      fail(ErrorCode::InvalidArgument, "the recording has {} Hz, which is too far from the model's {} Hz",
           from, to);
    }
    // It passes 90% of the band, as librosa's default does.
    int status = 0;
    state_.reset(src_new(SRC_SINC_MEDIUM_QUALITY, static_cast<int>(channels), &status));
    check(status);
  }

  void read(File& file, std::span<double> samples) {
    while (!samples.empty()) {
      if (job_.input_frames == 0) {
        file.read(block_);
        std::ranges::transform(block_, input_.begin(), [](double x) { return static_cast<float>(x); });
        job_.data_in = input_.data();
        job_.input_frames = kFramesInBlock;
      }
      job_.output_frames = std::min(std::ssize(samples) / channels_, kFramesInBlock);
      check(src_process(state_.get(), &job_));
      job_.data_in += job_.input_frames_used * channels_;
      job_.input_frames -= job_.input_frames_used;
      std::copy_n(output_.begin(), job_.output_frames_gen * channels_, samples.begin());
      samples = samples.subspan(job_.output_frames_gen * channels_);
    }
  }

 private:
  static void check(int status) {
    if (status != 0)
      fail(ErrorCode::InvalidArgument, "the rate cannot be converted: {}", src_strerror(status));
  }

  int64_t channels_;
  std::vector<double> block_;
  std::vector<float> input_;
  std::vector<float> output_;
  SRC_DATA job_;
  std::unique_ptr<SRC_STATE, SRC_STATE* (*)(SRC_STATE*)> state_{nullptr, src_delete};
};

SoundReader::SoundReader(const std::filesystem::path& path, int64_t rate, int64_t channels)
    : file_(std::make_unique<File>(path, channels)), frames_(file_->info().frames) {
  if (rate == 0 || rate == rate_in_file()) return;
  resampler_ = std::make_unique<Resampler>(rate_in_file(), rate, channels);
  frames_ = ceil_div(frames_ * rate, rate_in_file());
  check_sound_length(frames_, channels, rate);
}

SoundReader::~SoundReader() = default;

int64_t SoundReader::rate_in_file() const { return file_->info().samplerate; }

void SoundReader::read(std::span<double> samples) {
  resampler_ ? resampler_->read(*file_, samples) : file_->read(samples);
}

}  // namespace tercel
