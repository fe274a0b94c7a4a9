#pragma once

namespace vw {

// SQLite's POSIX locks belong to the process. Any other code in it drops them by closing the same
// file, as a backup with fs.copyFile does, and another copy of SQLite in it does not see them.
// Either can lose commits. On Linux this gives SQLite locks of its own; elsewhere it does nothing.
// Call it once, before any file is opened.
void use_private_locks();

}  // namespace vw
