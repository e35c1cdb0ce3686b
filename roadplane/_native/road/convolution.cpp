#include "road/convolution.hpp"

#include "lanes.hpp"

// Most Arm processors in vehicles have dot products, which a build for all of them may not assume.
// Clang assembles them only for a target that has them.
#if defined(__aarch64__) && defined(__linux__) && !defined(__clang__) && !defined(__ARM_FEATURE_DOTPROD)
#define ASKS_FOR_DOT_PRODUCTS
#include <sys/auxv.h>
#endif

namespace roadplane {
namespace {

// A step takes four inputs. AVX2 sums a bundle of steps in 16 bits, which saves a third of its multiplications.
#if defined(__AVX2__) && !defined(__AVX512VNNI__)
constexpr size_t BUNDLE = 3;
#else
constexpr size_t BUNDLE = 1;
#endif
using Bundle = std::array<Ints, BUNDLE>;

// Adds, in each lane, the products of the inputs' bytes and the weights'.
ALWAYS_INLINE Ints add_products(Ints sums, const Bundle& all_inputs, const Bundle& all_weights) {
    [[maybe_unused]] const Ints inputs = all_inputs[0], weights = all_weights[0];
#if defined(__AVX512VNNI__)
    // With the intrinsic, GCC keeps the sums in memory.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
#elif defined(__AVX2__)
    __m256i pairs = {};
    for (size_t k = 0; k < BUNDLE; ++k)
        pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(__m256i(all_inputs[k]), __m256i(all_weights[k])));
    sums += Ints(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    asm volatile("" : "+x"(sums));  // or GCC starts every bundle at once, and runs out of registers
    return sums;
#elif defined(__SSE2__)
    const auto odd = [](Ints bytes) { return _mm_srai_epi16(__m128i(bytes), 8); };
    const auto even = [=](Ints bytes) { return odd(Ints(Words(bytes) << 8)); };
    return sums + Ints(_mm_madd_epi16(even(inputs), even(weights))) + Ints(_mm_madd_epi16(odd(inputs), odd(weights)));
#elif defined(__ARM_FEATURE_DOTPROD)
    return Ints(vdotq_s32(int32x4_t(sums), int8x16_t(inputs), int8x16_t(weights)));
#elif defined(__aarch64__)
    const auto a = int8x16_t(inputs), b = int8x16_t(weights);
    const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
    return Ints(vpadalq_s16(int32x4_t(sums), pairs));
#else
    for (const int shift : {0, 8, 16, 24})
        sums += (Ints(Words(inputs) << shift) >> 24) * (Ints(Words(weights) << shift) >> 24);
    return sums;
#endif
}

// Puts each step of GROUP outputs into the first bundle whose sums no input could then overflow.
std::vector<std::vector<int>> bundled(const std::int8_t* weights, int terms) {
    constexpr int LATEST = 32;  // that are tried, so that a large layer loads in time
    std::vector<std::vector<int>> bundles;
    for (int step = 0; step < terms; step += 4) {
        const auto has_room = [&](std::vector<int> steps) {
            int reach[GROUP][2][2] = {}, most = 0;  // for each pair of weights, up and down
            steps.push_back(step);
            for (const int first : steps)
                for (int k = 0; k < 4 * GROUP; ++k) {
                    const int weight = weights[k / 4 * terms + first + k % 4];
                    most = greater(most, reach[k / 4][k / 2 % 2][weight < 0] += std::abs(weight));
                }
            return most * MOST_ACTIVATION <= INT16_MAX;
        };
        const auto found = std::find_if(bundles.end() - lesser<std::ptrdiff_t>(LATEST, bundles.size()), bundles.end(),
                                        [&](const auto& steps) { return steps.size() < BUNDLE && has_room(steps); });
        (found == bundles.end() ? bundles.emplace_back() : *found).push_back(step);
    }
    return bundles;
}

}  // namespace

void Image::fill_border(std::uint8_t value) const {
    std::fill(at(-1, -1), at(0, 0), value);
    for (int row = 0; row < side; ++row) std::fill_n(at(row, side), 2 * channels, value);
    std::fill_n(at(side, -1), pitch(), value);
}

Convolution::Convolution(int outputs, int size, int inputs, const std::int8_t* given, const float* gains,
                         const float* biases)
    : outputs(outputs), size(size), inputs(inputs), gains(gains, gains + outputs), biases(biases, biases + outputs) {
    const int terms = size * size * inputs;
    for (int first = 0; first < outputs; first += GROUP, given += GROUP * terms) {
        Group& group = groups.emplace_back();
        for (const std::vector<int>& steps : bundled(given, terms))
            for (size_t j = 0; j < BUNDLE; ++j) {
                const int step = group.steps.emplace_back(steps[j % steps.size()]);
                for (int k = 0; k < 4 * GROUP; ++k)
                    group.weights.push_back(j < steps.size() ? given[k / 4 * terms + step + k % 4] : 0);
            }
    }
}

template <typename Add>
void Convolution::apply_with(const Image from, const Image to, Add add) const {
    // As many sums as the registers hold.
    constexpr int VECTORS = GROUP / WIDTH, PIXELS = VECTORS > 1 ? RUN / 3 : RUN;
    const int back = (size - 1) / 2, length = size * inputs, step = stride(), apart = step * inputs;
    for (int first = 0; first < outputs; first += GROUP) {
        const Group& group = groups[first / GROUP];
        std::vector<size_t> offsets;
        for (const int term : group.steps) offsets.push_back(term / length * from.pitch() + term % length);
        const float *gain = &gains[first], *bias = &biases[first];
        const auto compute = [&](const std::uint8_t* corner, std::uint8_t* out) {
            Ints sums[PIXELS][VECTORS] = {};
            const std::int8_t* weight = group.weights.data();
            for (auto at = offsets.begin(); at != offsets.end(); at += BUNDLE, weight += 4 * GROUP * BUNDLE)
                for (int pixel = 0; pixel < PIXELS; ++pixel)
                    for (int k = 0; k < VECTORS; ++k) {
                        Bundle fours, own;
                        for (size_t j = 0; j < BUNDLE; ++j) {
                            fours[j] = load_as<std::int32_t>(corner + pixel * apart + at[j]) + Ints{};
                            own[j] = load_as<Ints>(weight + 4 * (GROUP * j + WIDTH * k));
                        }
                        sums[pixel][k] = add(sums[pixel][k], fours, own);
                    }
            for (int pixel = 0; pixel < PIXELS; ++pixel, out += to.channels)
                for (int k = 0; k < GROUP; k += WIDTH) {
                    const Floats value = convert<Floats>(sums[pixel][k / WIDTH]) * load(gain + k) + load(bias + k);
                    store(out + k,
                          convert<Bytes>(convert<Ints>(greater(Floats{}, lesser(all(MOST_ACTIVATION), value)))));
                }
        };
        for (int row = 0; row < to.side; ++row)
            for (int column = 0; column < to.side; column += PIXELS)
                compute(from.at(step * row - back, step * column - back), to.at(row, column) + first);
    }
}

void Convolution::apply(const Image& from, const Image& to) const {
#if defined(ASKS_FOR_DOT_PRODUCTS)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        return apply_with(from, to, [](Ints sums, const Bundle& four, const Bundle& weight) {
            asm(".arch armv8.2-a+dotprod\nsdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(four[0]), "w"(weight[0]));
            return sums;
        });
#endif
    apply_with(from, to, [](const auto&... parts) { return add_products(parts...); });
}

}  // namespace roadplane
