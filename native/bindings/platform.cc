// What Windows and macOS need that Linux gets from the linker.
#include "bindings/module.h"

#if defined(_WIN32)
#include <windows.h>

#include <delayimp.h>
#include <cstring>
#elif defined(__APPLE__)
#include <dlfcn.h>
#endif

#ifdef __MINGW32__
// Node-API comes from the program that loaded the addon, which under Electron is not node.exe.
static FARPROC WINAPI find_host(unsigned event, DelayLoadInfo* info) {
  const bool wanted = event == dliNotePreLoadLibrary && _stricmp(info->szDll, "node.exe") == 0;
  return wanted ? reinterpret_cast<FARPROC>(GetModuleHandleW(nullptr)) : nullptr;
}

PfnDliHook __pfnDliNotifyHook2 = find_host;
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
