# Parsing these again for each folder would take a quarter of the build.
set(common_headers <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <optional> <span> <string>
                   <unordered_map> <variant> <vector> <fmt/format.h>)
target_precompile_headers(tercel PRIVATE ${common_headers})
target_precompile_headers(tercel_tests PRIVATE ${common_headers} <gmock/gmock.h>)

add_executable(tercel_runner runner.cpp)
tercel_configure_target(tercel_runner)
target_link_libraries(tercel_runner PRIVATE tercel ${tercel_fmt})
