// The classes that the names of files and folders stand for.
#pragma once

#include "formats/dataset/data_set.h"

namespace tercel {

/// Of names that differ only in case, one stays. `names` are sorted.
std::vector<std::string> without_case_variants(const std::vector<std::string>& names);

/// The distinct classes, sorted, for a model without labels. It has that many `classes`, or 0 if it does not
/// show them. Throws if the names plainly are no classes.
std::vector<std::string> classes_of_files(const DataSet& data, std::int64_t classes);

/// Lets `labels` find the class of each file. Throws for a file that has none, but seems to be data.
void match_files_to_labels(const DataSet& data, Labels& labels);

}  // namespace tercel
