// What every loop shares: limits, and sums that give the same bits on every path.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace roadplane {

using std::size_t;

using Vector = std::array<float, 3>;
// Three directions, one a row.
using Axes = std::array<Vector, 3>;

constexpr float INFINITE = std::numeric_limits<float>::infinity(), NOTHING = std::numeric_limits<float>::quiet_NaN();

// Metres. Nothing on Earth is this far from its origin, so a point farther off marks a missing return.
constexpr float FARTHEST = 1e10f;

inline bool is_valid(float x, float y, float z) {
    const float square = x * x + y * y + z * z;
    return (square > 0) & (square < FARTHEST * FARTHEST);
}

// Asks for the value so many after `from`, which will soon be used. It need not exist.
template <typename T>
void prefetch(const T* from, std::int64_t ahead = 0) {
    __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(from) + std::uintptr_t(ahead) * sizeof(T)));
    asm volatile("");  // or GCC drops a function that does nothing else
}

// Python sees a ValueError.
inline void require(bool holds, const char* message) {
    if (!holds) throw std::invalid_argument(message);
}

template <typename To, typename From>
To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

// By value, unlike the standard ones, whose references keep some loops from vectorising.
template <typename T>
T lesser(T a, T b) {
    return b < a ? b : a;
}

template <typename T>
T greater(T a, T b) {
    return a < b ? b : a;
}

template <typename T>
T dot(const std::array<T, 3>& u, const std::array<T, 3>& v) {
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2];
}

template <typename T>
std::array<T, 3> cross(const std::array<T, 3>& u, const std::array<T, 3>& v) {
    return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
}

// Sets whose members lead through `parents` to their least one.
template <typename Index>
Index root_of(Index* parents, Index member) {
    while (parents[member] != member) member = parents[member] = parents[parents[member]];
    return member;
}

template <typename Index>
void join_sets(Index* parents, Index a, Index b) {
    a = root_of(parents, a), b = root_of(parents, b);
    parents[greater(a, b)] = lesser(a, b);
}

// The sum of term(i), in lanes: that lets the compiler vectorise it without changing its order.
template <typename T, typename Term>
T sum_in_lanes(size_t count, Term term) {
    constexpr size_t LANES = 32;
    T lanes[LANES] = {};
    const size_t whole = count - count % LANES;
    for (size_t i = 0; i < whole; i += LANES)
        for (size_t lane = 0; lane < LANES; ++lane) lanes[lane] += term(i + lane);  // vectorised
    T total = 0;
    for (size_t i = whole; i < count; ++i) total += term(i);
    for (size_t lane = 0; lane < LANES / 2; ++lane) lanes[lane] += lanes[lane + LANES / 2];
    for (size_t lane = 0; lane < LANES / 4; ++lane) lanes[lane] += lanes[lane + LANES / 4];
    for (size_t lane = 0; lane < LANES / 4; ++lane) total += lanes[lane];
    return total;
}

}  // namespace roadplane
