// Vectors as wide as the processor's, for the loops that compilers vectorise badly.
// No result may depend on WIDTH, so that every build gives the same bits.
#pragma once

#include "numbers.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))

namespace roadplane {

#if defined(__AVX512F__)
constexpr size_t WIDTH = 16;
#elif defined(__AVX2__)
constexpr size_t WIDTH = 8;
#else
constexpr size_t WIDTH = 4;
#endif
// A multiple of every build's WIDTH.
constexpr size_t MOST_WIDTH = 16;

// Operators, `?:`, `lesser` and `greater` work on each lane. A comparison gives `Ints` of -1 and 0.
using Floats = float __attribute__((vector_size(4 * WIDTH)));
using Ints = std::int32_t __attribute__((vector_size(4 * WIDTH)));
using Words = std::uint32_t __attribute__((vector_size(4 * WIDTH)));
using Bytes = std::uint8_t __attribute__((vector_size(WIDTH)));

template <typename Lanes, typename T>
Lanes load_as(const T* from) {
    Lanes lanes;
    std::memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

inline Floats load(const float* from) {
    return load_as<Floats>(from);
}

// Of which only `count` may exist. The other lanes are the filling's.
template <typename Lanes, typename T>
Lanes load_some(const T* from, size_t count, Lanes filling) {
    if (count >= WIDTH) return load_as<Lanes>(from);
    std::memcpy(&filling, from, count * sizeof(T));
    return filling;
}

template <typename T, typename Lanes>
void store(T* to, Lanes lanes) {
    static_assert(sizeof lanes == WIDTH * sizeof(T));
    std::memcpy(to, &lanes, sizeof lanes);
}

// Keeps a value in a register, where GCC would load it again for each use.
inline Floats held(Floats lanes) {
#if defined(__AVX2__)
    asm("" : "+v"(lanes));
#endif
    return lanes;
}

inline Floats all(float value) {
    return value - Floats{};
}

// 0, 1, 2, and so on.
inline Ints lane_numbers() {
    constexpr std::int32_t NUMBERS[MOST_WIDTH] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_as<Ints>(NUMBERS);
}

// As static_cast does to each lane.
template <typename To, typename From>
To convert(From lanes) {
    return __builtin_convertvector(lanes, To);
}

#if defined(__SSE2__) && !defined(__AVX512F__)
// GCC would take the lanes one at a time.
template <>
inline Bytes convert<Bytes, Ints>(Ints lanes) {
#if defined(__AVX2__)
    const auto low = __m256i(lanes & 255);
    const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
#else
    const __m128i halves = _mm_packs_epi32(__m128i(lanes & 255), __m128i{});
#endif
    const __m128i bytes = _mm_packus_epi16(halves, halves);
    return load_as<Bytes>(&bytes);
}
#endif

inline Floats magnitude(Floats lanes) {
    return Floats(Words(lanes) & 0x7fffffffu);
}

// The masked forms, with every lane on, spare GCC 12 a false warning about an undefined vector.
#if defined(__AVX512F__)
#define INTRINSIC(name, ...) _mm512_maskz_##name(0xffff, __VA_ARGS__)
#elif defined(__AVX2__)
#define INTRINSIC(name, ...) _mm256_##name(__VA_ARGS__)
#elif defined(__SSE2__)
#define INTRINSIC(name, ...) _mm_##name(__VA_ARGS__)
#endif

#if defined(INTRINSIC)
// Against a constant, GCC would compare and then blend.
inline Floats lesser(Floats a, Floats b) {
    return INTRINSIC(min_ps, b, a);
}

inline Floats greater(Floats a, Floats b) {
    return INTRINSIC(max_ps, b, a);
}
#endif

inline Floats square_root(Floats lanes) {
#if defined(INTRINSIC)
    return INTRINSIC(sqrt_ps, lanes);
#elif defined(__aarch64__)
    return Floats(vsqrtq_f32(float32x4_t(lanes)));
#else
    for (size_t k = 0; k < WIDTH; ++k) lanes[k] = std::sqrt(lanes[k]);
    return lanes;
#endif
}

// A bit for each lane where a comparison is true.
inline std::uint32_t bits_where(Ints test) {
#if defined(__AVX512F__)
    return _mm512_movepi32_mask(__m512i(test));
#elif defined(INTRINSIC)
    return std::uint32_t(INTRINSIC(movemask_ps, Floats(test)));
#else
    const Ints bits = test & Ints{1, 2, 4, 8};
    return std::uint32_t(bits[0] + bits[1] + bits[2] + bits[3]);
#endif
}

inline size_t lowest_bit(std::uint64_t bits) {
    return size_t(__builtin_ctzll(bits));
}

inline size_t highest_bit(std::uint64_t bits) {
    return size_t(63 - __builtin_clzll(bits));
}

// Lane k is lane First + k * Step / Every + k % Every * WIDTH of `a` followed by `b`.
template <size_t First, size_t Step, size_t Every, typename Lanes, size_t... K>
Lanes shuffled(Lanes a, Lanes b, std::index_sequence<K...>) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, (First + K * Step / Every + K % Every * WIDTH)...);
#else
    return __builtin_shuffle(a, b, Ints{(First + K * Step / Every + K % Every * WIDTH)...});
#endif
}

// Of `a` followed by `b`: lanes First, First + Step, and so on.
template <size_t First, size_t Step, typename Lanes>
Lanes slice(Lanes a, Lanes b) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    if constexpr (Step == 2)  // GCC would move single lanes between the halves, which is slow on AMD's
        return Lanes(
            _mm256_permute4x64_pd(__m256d(_mm256_shuffle_ps(__m256(a), __m256(b), First ? 0xdd : 0x88)), 0xd8));
#endif
    return shuffled<First, Step, 1>(a, b, std::make_index_sequence<WIDTH>());
}

// The first or second half of a[0], b[0], a[1], b[1], and so on.
template <size_t Half, typename Lanes>
Lanes zipped(Lanes a, Lanes b) {
    return shuffled<Half * WIDTH / 2, 1, 2>(a, b, std::make_index_sequence<WIDTH>());
}

// Each lane of `own` twice, plus its neighbours on both sides.
inline Floats blurred(Floats before, Floats own, Floats after) {
    return slice<WIDTH - 1, 1>(before, own) + 2 * own + slice<1, 1>(own, after);
}

// Joins all the lanes: each with the one half the width away, and so on.
template <size_t Apart = WIDTH / 2, typename Lanes, typename Join>
auto folded(Lanes lanes, Join join) {
    if constexpr (Apart == 0)
        return +lanes[0];
    else
        return folded<Apart / 2>(join(lanes, slice<Apart, 1>(lanes, lanes)), join);
}

template <typename Lanes>
auto greatest_of(Lanes lanes) {
    return folded(lanes, [](Lanes a, Lanes b) { return greater(a, b); });
}

inline std::int32_t sum_of(Ints lanes) {
    return folded(lanes, [](Ints a, Ints b) { return a + b; });
}

// Four values from each of place(0), place(1), and so on.
template <typename Place>
ALWAYS_INLINE Floats load_fours(Place place) {
#if defined(__AVX512F__)
    const __m512 low = _mm512_castps256_ps512(_mm256_loadu2_m128(place(1), place(0)));
    return INTRINSIC(insertf32x8, low, _mm256_loadu2_m128(place(3), place(2)), 1);
#elif defined(__AVX2__)
    return _mm256_loadu2_m128(place(1), place(0));
#else
    return load(place(0));
#endif
}

}  // namespace roadplane
