#include "formats/arrays/arrays.h"

#include "base/error.h"
#include "formats/arrays/npy.h"
#include "formats/arrays/npy_header.h"
#include "formats/arrays/zip_archive.h"
#include "targets.h"

namespace tercel {

std::string zipped_if_several_arrays(std::string_view input) {
  const std::size_t second = input.find(kNpySignature, 1);
  if (!input.starts_with(kNpySignature) || second == std::string_view::npos) return std::string(input);
  const ZipEntry entries[] = {{"x.npy", std::string(input.substr(0, second))},
                              {"y.npy", std::string(input.substr(second))}};
  std::string archive;
  write_zip(entries, [&](std::span<const std::byte> bytes) { archive += as_text(bytes); });
  return archive;
}

void fuzz_arrays(std::string_view input) {
  for (const NamedTensor& array : read_arrays(input_as_file("arrays", zipped_if_several_arrays(input)))) {
    array.tensor.to_string();
    encode_npy(array.tensor);
  }
}

}  // namespace tercel
