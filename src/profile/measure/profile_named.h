#pragma once

#include "tercel/profile.h"

namespace tercel {

/// `profile` for the inputs that `Session::run_named` takes.
RunProfile profile_named(const Session& session, const std::map<std::string, Value>& inputs,
                         const ProfileOptions& options = {});

}  // namespace tercel
