// Finding the few marked values among many, without a branch for each.
#pragma once

#include "buffers.hpp"
#include "lanes.hpp"

namespace roadplane {

// Sets the WIDTH bits from `first`, which is a multiple of WIDTH. They must be clear. Words are little-endian.
inline void set_marks(std::uint64_t* marks, size_t first, std::uint32_t bits) {
    auto* bytes = reinterpret_cast<std::uint8_t*>(marks) + first / 8;
    if constexpr (WIDTH < 8)
        *bytes |= std::uint8_t(bits << first % 8);
    else
        std::memcpy(bytes, &bits, WIDTH / 8);
}

// How far `list_marked` may write past the end of its list.
constexpr size_t SPARE_MARKS = 4;

// Lists `first` plus the number of each bit that is set, in order, and returns how many those are.
inline size_t list_marked(const std::uint64_t* marks, size_t words, size_t first, std::uint32_t* list) {
    size_t listed = 0;
    for (size_t word = 0; word < words; ++word) {
        std::uint64_t bits = marks[word];
        do {
            for (size_t k = 0; k < SPARE_MARKS; ++k) {
                list[listed] = std::uint32_t(first + 64 * word + lowest_bit(bits | std::uint64_t(1) << 63));
                listed += bits != 0, bits &= bits - 1;
            }
        } while (bits);
    }
    return listed;
}

// Of cells.
using List = Pooled<std::uint32_t>;

// Without a branch, which would go either way.
template <typename Test>
void keep(List& cells, Test test) {
    size_t count = 0;
    for (const std::uint32_t cell : cells) cells[count] = cell, count += test(cell);
    cells.resize(count);
}

// The WIDTH cells from `first`, with 0 past the list's end.
inline Words load_some(const List& cells, size_t first) {
    return load_some(&cells[first], cells.size() - first, Words{});
}

// The cells of a field that pass a test.
class Marks {
public:
    // `cells` is a multiple of 64.
    explicit Marks(size_t cells) : words(cells / 64), bits(words, 0) {}

    // Marks those of the WIDTH cells from `first` where `test` is true.
    void set(size_t first, Ints test) { set_marks(bits, first, bits_where(test)); }

    List list() const {
        const Buffer<std::uint32_t> cells(64 * words + SPARE_MARKS);
        return List(cells.data(), cells + list_marked(bits, words, 0, cells));
    }

private:
    size_t words;
    Buffer<std::uint64_t> bits;
};

}  // namespace roadplane
