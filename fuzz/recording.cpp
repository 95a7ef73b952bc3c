// The input is a picture or a sound.
#include "base/mapped_file.h"
#include "formats/recording/file_format.h"
#include "formats/recording/resize.h"
#include "formats/recording/sound.h"
#include "targets.h"

namespace tercel {

void fuzz_recording(std::string_view input) {
  const bool is_odd = input.size() % 2 == 1;
  if (is_wav(input)) {
    SoundReader sound(input_as_file("sound.wav", input), is_odd ? 16000 : 0, input.size() % 3 == 0 ? 2 : 1);
    std::vector<double> samples(4096);
    sound.read(samples);
    return;
  }
  Picture picture = decode_picture(bytes_of(input));
  const Resizing how{9, 14, static_cast<ResizeFilter>(input.size() / 2 % 4), is_odd ? 0.875 : 0};
  const Picture small =
      resized(input.size() % 3 == 0 ? in_grey(std::move(picture)) : std::move(picture), how);
  if (small.width() != how.width || small.height() != how.height) report_finding("resized to another size");
}

}  // namespace tercel
