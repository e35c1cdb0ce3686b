#include "buffers.hpp"

#include <atomic>
#include <new>

namespace roadplane {
namespace {

// Blocks of 4 KB to 4 MB are kept, in sizes that double, and up to 16 of each or 8 MB: under 32 MB in all.
constexpr size_t SMALLEST = 4 << 10, SIZES = 11, MOST_BLOCKS = 16, MOST_BYTES = 8 << 20;
// A cache line, before each block, holds its size's number.
constexpr size_t HEADER = 64;

// Slots and not a lock, which a fork could leave held.
std::atomic<char*> kept[SIZES][MOST_BLOCKS];

size_t slots_for(size_t size) {
    return lesser(MOST_BLOCKS, MOST_BYTES / (SMALLEST << size));
}

size_t size_for([[maybe_unused]] size_t bytes) {
#if defined(ROADPLANE_SANITIZE)
    return SIZES;  // a block with room to spare would hide an overrun
#else
    size_t size = 0;
    while (size < SIZES && (SMALLEST << size) < bytes) ++size;
    return size;
#endif
}

}  // namespace

void* take_memory(size_t bytes) {
    const size_t size = size_for(bytes);
    if (size < SIZES) {
        bytes = SMALLEST << size;
        for (size_t slot = slots_for(size); slot-- > 0;)
            if (kept[size][slot].load(std::memory_order_relaxed))
                if (char* block = kept[size][slot].exchange(nullptr)) return block + HEADER;
    }
    auto* block =
        static_cast<char*>(::operator new(HEADER + (bytes + HEADER - 1) / HEADER * HEADER, std::align_val_t(HEADER)));
    block[0] = char(size);
    return block + HEADER;
}

void give_back(void* memory) noexcept {
    char* block = static_cast<char*>(memory) - HEADER;
    if (const auto size = size_t(block[0]); size < SIZES)
        for (size_t slot = 0; slot < slots_for(size); ++slot)
            if (char* none = nullptr; !kept[size][slot].load(std::memory_order_relaxed) &&
                                      kept[size][slot].compare_exchange_strong(none, block))
                return;
    ::operator delete(block, std::align_val_t(HEADER));
}

}  // namespace roadplane
