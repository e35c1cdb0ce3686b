#include "road/convolution.hpp"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace roadplane {
namespace {

#if defined(__AVX2__)

// RUN pixels of GROUP channels. Each pixel reads `rows` rows of `length` bytes, `step` bytes after the one before.
struct Tile {
    const std::uint8_t* from;
    int rows, length, pitch, step;
    const std::int8_t* weights;
    const float *gains, *biases;
    std::uint8_t* to;
    int channels;
};

std::int32_t four_at(const std::uint8_t* bytes) {
    std::int32_t four;
    std::memcpy(&four, bytes, 4);
    return four;
}

#if !defined(__AVX512VNNI__)

void compute(const Tile& tile) {
    const __m256i ones = _mm256_set1_epi16(1);
    for (int half = 0; half < GROUP; half += 8) {
        __m256i sums[RUN];
        for (__m256i& sum : sums) sum = _mm256_setzero_si256();
        const std::int8_t* weights = tile.weights + 4 * half;
        for (int row = 0; row < tile.rows; ++row)
            for (auto at = tile.from + row * tile.pitch, end = at + tile.length; at < end;
                 at += 4, weights += 4 * GROUP) {
                const __m256i weight = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(weights));
                for (int pixel = 0; pixel < RUN; ++pixel) {
                    const __m256i pairs =
                        _mm256_maddubs_epi16(_mm256_set1_epi32(four_at(at + pixel * tile.step)), weight);
                    sums[pixel] = _mm256_add_epi32(sums[pixel], _mm256_madd_epi16(pairs, ones));
                }
            }
        const __m256 gain = _mm256_loadu_ps(tile.gains + half), bias = _mm256_loadu_ps(tile.biases + half);
        for (int pixel = 0; pixel < RUN; ++pixel) {
            const __m256 value = _mm256_add_ps(_mm256_mul_ps(_mm256_cvtepi32_ps(sums[pixel]), gain), bias);
            const __m256i whole = _mm256_cvttps_epi32(_mm256_min_ps(value, _mm256_set1_ps(MOST_ACTIVATION)));
            const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
            _mm_storel_epi64(reinterpret_cast<__m128i*>(tile.to + pixel * tile.channels + half),
                             _mm_packus_epi16(words, words));
        }
    }
}

#else

// The masked forms, with every lane on, spare GCC 12 a false warning about an undefined vector.
void compute(const Tile& tile) {
    constexpr __mmask16 ALL = 0xffff;
    __m512i sums[RUN];
    for (__m512i& sum : sums) sum = _mm512_setzero_si512();
    const std::int8_t* weights = tile.weights;
    for (int row = 0; row < tile.rows; ++row)
        for (auto at = tile.from + row * tile.pitch, end = at + tile.length; at < end; at += 4, weights += 4 * GROUP) {
            const __m512i weight = _mm512_loadu_si512(weights);
            for (int pixel = 0; pixel < RUN; ++pixel)
                sums[pixel] =
                    _mm512_dpbusd_epi32(sums[pixel], _mm512_set1_epi32(four_at(at + pixel * tile.step)), weight);
        }
    const __m512 gain = _mm512_loadu_ps(tile.gains), bias = _mm512_loadu_ps(tile.biases);
    for (int pixel = 0; pixel < RUN; ++pixel) {
        __m512 value = _mm512_add_ps(_mm512_mul_ps(_mm512_maskz_cvtepi32_ps(ALL, sums[pixel]), gain), bias);
        value = _mm512_maskz_max_ps(ALL, _mm512_maskz_min_ps(ALL, value, _mm512_set1_ps(MOST_ACTIVATION)),
                                    _mm512_setzero_ps());
        const __m128i bytes = _mm512_maskz_cvtepi32_epi8(ALL, _mm512_maskz_cvttps_epi32(ALL, value));
        _mm_storeu_si128(reinterpret_cast<__m128i*>(tile.to + pixel * tile.channels), bytes);
    }
}

#endif

#endif

}  // namespace

void Image::fill_border(std::uint8_t value) const {
    std::fill(at(-1, -1), at(0, 0), value);
    for (int row = 0; row < side; ++row) std::fill_n(at(row, side), 2 * channels, value);
    std::fill_n(at(side, -1), pitch(), value);
}

Convolution::Convolution(int outputs, int size, int inputs, const std::int8_t* given, const float* gains,
                         const float* biases)
    : outputs(outputs),
      size(size),
      inputs(inputs),
      weights(given, given + outputs * size * size * inputs),
      gains(gains, gains + outputs),
      biases(biases, biases + outputs) {
#if defined(__AVX2__)
    const int terms = size * size * inputs;
    for (int output = 0; output < outputs; ++output)
        for (int term = 0; term < terms; ++term)
            weights[(output / GROUP * terms + term / 4 * 4) * GROUP + output % GROUP * 4 + term % 4] =
                given[output * terms + term];
#endif
}

#if defined(__AVX2__)

void Convolution::apply(const Image& from, const Image& to) const {
    const int back = (size - 1) / 2, step = stride();
    for (int group = 0; group < outputs; group += GROUP)
        for (int row = 0; row < to.side; ++row)
            for (int column = 0; column < to.side; column += RUN)
                compute({from.at(step * row - back, step * column - back), size, size * inputs, from.pitch(),
                         step * inputs, weights.data() + group * size * size * inputs, gains.data() + group,
                         biases.data() + group, to.at(row, column) + group, outputs});
}

#else

// Compilers turn dot products of 16-bit numbers into whatever vector instructions there are.
void Convolution::apply(const Image& from, const Image& to) const {
    constexpr int TOGETHER = 8;
    const int back = (size - 1) / 2, length = size * inputs, terms = size * length;
    const Buffer<std::int16_t> patch(terms);
    for (int row = 0; row < to.side; ++row)
        for (int column = 0; column < to.side; ++column) {
            const std::uint8_t* corner = from.at(stride() * row - back, stride() * column - back);
            for (int line = 0; line < size; ++line)
                std::copy_n(corner + line * from.pitch(), length, patch + line * length);
            for (int first = 0; first < outputs; first += TOGETHER) {
                const std::int16_t *weight = weights.data() + first * terms, *input = patch;
                std::int32_t sums[TOGETHER] = {};
                for (int term = 0; term < terms; ++term)
                    for (int k = 0; k < TOGETHER; ++k) sums[k] += input[term] * weight[k * terms + term];
                std::uint8_t results[TOGETHER];
                for (int k = 0; k < TOGETHER; ++k) {
                    const float value = float(sums[k]) * gains[first + k] + biases[first + k];
                    results[k] = std::uint8_t(greater(0.0f, lesser(float(MOST_ACTIVATION), value)));
                }
                std::copy_n(results, TOGETHER, to.at(row, column) + first);
            }
        }
}

#endif

}  // namespace roadplane
