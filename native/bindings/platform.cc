// What Windows and macOS need that Linux gets from the linker.
#include "bindings/module.h"

#if defined(_WIN32)
#include <windows.h>
#elif defined(__APPLE__)
#include <dlfcn.h>
#endif

namespace vw::bindings {

void pin_module() {
  [[maybe_unused]] static const char inside = 0;
#if defined(_WIN32)
  HMODULE module;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     &inside, &module);
#elif defined(__APPLE__)
  Dl_info info;
  if (dladdr(&inside, &info) != 0) dlopen(info.dli_fname, RTLD_LAZY | RTLD_NODELETE);
#endif
}

}  // namespace vw::bindings
