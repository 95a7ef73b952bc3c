// Reading a mapped page that has been cut off its file raises SIGBUS. Tercel's handler lets such a read of
// its own mappings go on with zeros, and passes any other SIGBUS to the handler that was there before.
#pragma once

namespace tercel {

/// Installs the handler, unless it is the first already: the JVM or Python's faulthandler may have come
/// since. It also lets this thread take SIGBUS, since a fault that is blocked ends the process.
void catch_bus_errors_first();

/// Puts back the earlier handler, unless a later one relies on Tercel's.
void stop_catching_bus_errors();

}  // namespace tercel
