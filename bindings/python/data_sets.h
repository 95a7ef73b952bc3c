#pragma once

#include <nanobind/nanobind.h>

namespace tercel {

/// Private functions of `tercel._core`, behind `keras_lite.Data_reader`.
void bind_data_sets(nanobind::module_& module);

}  // namespace tercel
