#include "formats/dataset/listing.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "base/ascii.h"
#include "base/error.h"
#include "formats/dataset/record_source.h"
#include "formats/model/model_file.h"

namespace tercel {
namespace {

/// What Windows, macOS's archives and Edge Impulse leave, beside the dot files of others.
bool is_clutter(std::string_view name) {
  return name.starts_with('.') || name == "Thumbs.db" || name == "desktop.ini" || name == "__MACOSX" ||
         name == "info.labels";
}

/// The files of a folder, or of several.
struct FilesByMedium {
  std::array<std::vector<DataFile>, 3> files;

  std::vector<DataFile>& of(Medium medium) { return files.at(static_cast<std::size_t>(medium)); }
  Medium commonest_but_text() {
    return of(Medium::Sound).size() > of(Medium::Picture).size() ? Medium::Sound : Medium::Picture;
  }
};

class FolderLister {
 public:
  explicit FolderLister(const DataOptions& options) : options_(options.quiet()), bare_options_(options_) {
    bare_options_.columns.clear();
    bare_options_.features = {};
  }

  Listing list(const std::filesystem::path& folder) && {
    FilesByMedium own;
    const std::vector<std::filesystem::path> subfolders = add_files(folder, std::nullopt, own);
    const std::size_t own_media = own.of(own.commonest_but_text()).size();
    // A plot beside two tables does not make a folder of pictures, and a table beside many pictures is no
    // class.
    const std::size_t own_tables =
        own_media + subfolders.size() > 0 ? count_tables(own.of(Medium::Text), 2) : 0;
    FilesByMedium inner;
    if (own_tables == 0) {
      for (const std::filesystem::path& subfolder : subfolders) add_tree(subfolder, inner);
    }
    const std::size_t inner_media = inner.of(inner.commonest_but_text()).size();
    const std::size_t inner_texts = inner.of(Medium::Text).size();
    listing_.has_class_folders = std::max(inner_media, inner_texts) > own_media;
    if (listing_.has_class_folders) {
      take(inner, inner_texts > inner_media ? Medium::Text : inner.commonest_but_text());
      for (const std::vector<DataFile>& others : own.files) skip(others);
    } else {
      const bool is_text =
          own_tables >= std::min<std::size_t>(own_media, 2) || own.of(Medium::Text).size() > 2 * own_media;
      take(own, is_text ? Medium::Text : own.commonest_but_text());
      for (const std::filesystem::path& subfolder : subfolders)
        listing_.skipped.push_back(subfolder.string());
    }
    if (listing_.files.empty()) {
      fail(ErrorCode::InvalidArgument,
           "{}: expected a file or a subfolder of recordings for each label, but the folder has no files of "
           "data",
           folder.string());
    }
    std::ranges::sort(listing_.files, {},
                      [](const DataFile& file) { return std::tie(file.label, file.path); });
    for (std::string& path : listing_.skipped)
      path = std::filesystem::path(path).lexically_relative(folder).string();
    std::ranges::sort(listing_.skipped);
    return std::move(listing_);
  }

 private:
  /// Returns the subfolders.
  std::vector<std::filesystem::path> add_files(const std::filesystem::path& folder,
                                               const std::optional<std::string>& label,
                                               FilesByMedium& found) {
    std::vector<std::filesystem::path> subfolders;
    std::error_code problem;
    std::filesystem::directory_iterator entry(folder, problem);
    for (; !problem && entry != std::filesystem::directory_iterator(); entry.increment(problem)) {
      const std::filesystem::path& path = entry->path();
      if (is_clutter(path.filename().string())) continue;
      std::error_code unreadable;
      // Within a class, a link to a folder could lead in a circle.
      if (entry->is_directory(unreadable) && !(label && entry->is_symlink(unreadable))) {
        subfolders.push_back(path);
      } else if ((entry->is_regular_file(unreadable) || unreadable) && !is_paperwork(path)) {
        found.of(medium_of(path)).push_back({path.string(), label ? *label : path.stem().string()});
      } else {
        listing_.skipped.push_back(path.string());
      }
    }
    if (problem) fail(ErrorCode::Io, "cannot read {}: {}", folder.string(), problem.message());
    return subfolders;
  }

  void add_tree(const std::filesystem::path& class_folder, FilesByMedium& found) {
    const std::optional label = class_folder.filename().string();
    for (std::vector pending{class_folder}; !pending.empty();) {
      const std::vector<std::filesystem::path> deeper = add_files(pending.back(), label, found);
      pending.pop_back();
      pending.insert(pending.end(), deeper.begin(), deeper.end());
    }
  }

  /// 0 for a file that has no rows of numbers.
  static std::int64_t values_on_a_line(const std::filesystem::path& path, const DataOptions& options) try {
    const TextLayout layout = options.columns.empty()       ? TextLayout::Nothing
                              : options.columns.size() == 1 ? TextLayout::LabelColumn
                                                            : TextLayout::TargetColumns;
    return open_text_records(path, layout, options)->usual_size().features;
  } catch (const Error&) {
    return 0;
  }

  bool is_paperwork(const std::filesystem::path& path) const {
    constexpr std::string_view kNames[] = {"readme", "license", "licence", "labels", "classes"};
    // The labels may be numbers.
    return std::ranges::count(kNames, in_lower_case(path.stem().string())) > 0 &&
           medium_of(path) == Medium::Text && values_on_a_line(path, bare_options_) <= 1;
  }

  /// It stops at `most`.
  std::size_t count_tables(const std::vector<DataFile>& texts, std::size_t most) const {
    std::size_t count = 0;
    for (auto file = texts.begin(); file != texts.end() && count < most; ++file)
      count +=
          values_on_a_line(file->path, options_) + values_on_a_line(file->path, bare_options_) > 0 ? 1 : 0;
    return count;
  }

  void take(FilesByMedium& found, Medium medium) {
    listing_.medium = medium;
    listing_.files.swap(found.of(medium));
    for (const std::vector<DataFile>& others : found.files) skip(others);
    // Otherwise the labels tell which files are meant.
    if (medium == Medium::Text && (listing_.has_class_folders || !options_.columns.empty())) keep_tables();
  }

  /// Those with an extension that tables have, or with the commonest.
  void keep_tables() {
    std::map<std::string, std::size_t> counts;
    std::size_t most = 0;
    for (const DataFile& file : listing_.files) most = std::max(most, ++counts[extension_of(file.path)]);
    const auto others = std::ranges::partition(listing_.files, [&](const DataFile& file) {
      return is_named_as_table(file.path) || counts[extension_of(file.path)] == most;
    });
    skip({others.begin(), others.end()});
    listing_.files.erase(others.begin(), others.end());
  }

  void skip(std::span<const DataFile> files) {
    for (const DataFile& file : files) listing_.skipped.push_back(file.path);
  }

  DataOptions options_;
  /// Without the columns, which a file may lack by mistake.
  DataOptions bare_options_;
  Listing listing_;
};

}  // namespace

Listing list_folder(const std::filesystem::path& folder, const DataOptions& options) {
  return FolderLister(options).list(folder);
}

Listing list_files(std::span<const std::filesystem::path> paths) {
  Listing listing{.medium = medium_of(paths.front())};
  for (const std::filesystem::path& path : paths) {
    std::error_code problem;
    const std::filesystem::file_status status = std::filesystem::status(path, problem);
    if (problem) fail(ErrorCode::Io, "cannot read {}: {}", path.string(), problem.message());
    if (!std::filesystem::is_regular_file(status)) {
      fail(ErrorCode::Io, "cannot read {}: a data set must be a file or a folder, not a pipe or a device",
           path.string());
    }
    if (const Medium medium = medium_of(path); medium != listing.medium) {
      fail(ErrorCode::InvalidArgument, "{} is {} and {} is {}; give one kind at a time",
           paths.front().string(), to_string(listing.medium), path.string(), to_string(medium));
    }
    listing.files.push_back({path.string(), path.stem().string()});
  }
  return listing;
}

std::string_view to_string(Medium medium) {
  return medium == Medium::Picture ? "a picture" : medium == Medium::Sound ? "sound" : "text";
}

}  // namespace tercel
