// Finding the few marked values among many, without a branch for each.
#pragma once

#include "numbers.hpp"

#if defined(_MSC_VER)
#include <intrin.h>
#elif defined(__AVX2__)
#include <immintrin.h>
#endif

namespace roadplane {

// One bit for each of 64 marks.
inline std::uint64_t bits_of_marks(const std::uint8_t* marks) {
    std::uint64_t bits = 0;
#if defined(__AVX2__)
    for (int k = 0; k < 64; k += 32) {
        const __m256i some = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(marks + k));
        bits |= std::uint64_t(std::uint32_t(_mm256_movemask_epi8(_mm256_slli_epi16(some, 7)))) << k;
    }
#else
    for (int k = 0; k < 64; k += 8) {
        std::uint64_t eight;
        std::memcpy(&eight, marks + k, 8);
        bits |= (eight & 0x0101010101010101u) * 0x0102040810204080u >> 56 << k;
    }
#endif
    return bits;
}

inline size_t lowest_bit(std::uint64_t bits) {
#if defined(_MSC_VER)
    unsigned long index;
    _BitScanForward64(&index, bits);
    return index;
#else
    return size_t(__builtin_ctzll(bits));
#endif
}

// Calls visit(i), in order, wherever marks[i] is odd.
template <typename Visit>
void for_each_marked(const std::uint8_t* marks, size_t count, Visit visit) {
    size_t start = 0;
    for (; start + 64 <= count; start += 64)
        for (std::uint64_t bits = bits_of_marks(marks + start); bits; bits &= bits - 1) visit(start + lowest_bit(bits));
    for (; start < count; ++start)
        if (marks[start] & 1) visit(start);
}

}  // namespace roadplane
