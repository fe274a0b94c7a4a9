#include "runtime/buffer.h"

#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
#define VW_MAP_LARGE_BLOCKS
#include <sys/mman.h>
#endif

namespace vw {

[[maybe_unused]] constexpr size_t kLargeBlock = size_t{8} << 20;

void* allocate_block(size_t bytes) {
#ifdef VW_MAP_LARGE_BLOCKS
  if (bytes >= kLargeBlock) {
    // Linux aligns a whole number of huge pages, so that threads can fill one each.
    void* block = mmap(nullptr, round_up(bytes, kHugePage), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    // Touching small pages for the first time costs more than most kernels that then fill them.
    madvise(block, bytes, MADV_HUGEPAGE);
    return block;
  }
#endif
  return ::operator new(bytes, std::align_val_t{kVectorBytes});
}

void free_block(void* block, [[maybe_unused]] size_t bytes) {
#ifdef VW_MAP_LARGE_BLOCKS
  if (bytes >= kLargeBlock) {
    munmap(block, round_up(bytes, kHugePage));
    return;
  }
#endif
  ::operator delete(block, std::align_val_t{kVectorBytes});
}

}  // namespace vw
