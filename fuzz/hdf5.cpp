// Reads every attribute and data set of a file, also those that no Keras model would ask for.
#include <set>

#include "base/mapped_file.h"
#include "formats/hdf5/file.h"
#include "targets.h"

namespace tercel {

void fuzz_hdf5(std::string_view input) {
  Hdf5File file(bytes_of(input));
  std::set<const Hdf5Object*> seen{&file.root()};
  for (std::vector<const Hdf5Object*> pending{&file.root()}; !pending.empty();) {
    const Hdf5Object& object = *pending.back();
    pending.pop_back();
    for (const auto& attribute : object.attributes)
      allow_refusal([&] { file.texts(object, attribute.first); });
    if (object.messages.contains(Hdf5MessageType::Layout)) allow_refusal([&] { file.numbers(object); });
    for (const auto& link : object.links) {
      allow_refusal([&] {
        const Hdf5Object& target = file.open(object, link.first);
        if (seen.insert(&target).second) pending.push_back(&target);
      });
    }
  }
}

}  // namespace tercel
