#include "subspace/passes.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

// Points handled at a time: few enough to stay in the first-level cache, and to be summed in float32.
constexpr size_t BLOCK = 1024;

template <typename T>
struct Block {
    const T* first;
    size_t dimension, stride, size;

    const T* row(size_t coordinate) const { return first + coordinate * stride; }
};

template <typename T, typename Visit>
void for_each_block(const Data<T>& data, Visit visit) {
    const size_t count = data.count;
    for (size_t start = 0; start < count; start += BLOCK)
        visit(Block<T>{data.rows + start, data.dimension, count, std::min(BLOCK, count - start)});
}

// out = bᵀx for each point. Four coordinates a sweep, so that a lifted 3-D point needs just one.
template <typename T>
void project(const Block<T> block, const double* normal, T* out) {
    size_t k = 0;
    if (block.dimension < 4) std::fill_n(out, block.size, T(0));
    for (; k + 4 <= block.dimension; k += 4) {
        const T *x0 = block.row(k), *x1 = block.row(k + 1), *x2 = block.row(k + 2), *x3 = block.row(k + 3);
        const T b0 = T(normal[k]), b1 = T(normal[k + 1]), b2 = T(normal[k + 2]), b3 = T(normal[k + 3]);
        const auto product = [=](size_t i) { return (b0 * x0[i] + b1 * x1[i]) + (b2 * x2[i] + b3 * x3[i]); };
        if (k == 0)
            for (size_t i = 0; i < block.size; ++i) out[i] = product(i);
        else
            for (size_t i = 0; i < block.size; ++i) out[i] += product(i);
    }
    for (; k < block.dimension; ++k) {
        const T *x = block.row(k), b = T(normal[k]);
        for (size_t i = 0; i < block.size; ++i) out[i] += b * x[i];
    }
}

// Fills `residuals` with Bᵀx, one row of BLOCK a normal, and `distances` with ‖Bᵀx‖.
template <typename T>
void measure(const Block<T> block, const double* normals, size_t codim, T* residuals, T* distances) {
    std::fill_n(distances, block.size, T(0));
    for (size_t j = 0; j < codim; ++j) {
        T* residual = residuals + j * BLOCK;
        project(block, normals + j * block.dimension, residual);
        for (size_t i = 0; i < block.size; ++i) distances[i] += residual[i] * residual[i];
    }
    for (size_t i = 0; i < block.size; ++i) distances[i] = std::sqrt(distances[i]);
}

// Fills `signs` with Bᵀx / ‖Bᵀx‖, which is 0 for a point in the subspace. Returns Σ‖Bᵀx‖.
template <typename T>
double take_signs(const Block<T> block, const double* normals, size_t codim, T* signs) {
    if (codim == 1) {
        project(block, normals, signs);
        const double total = sum_in_lanes<T>(block.size, [=](size_t i) { return std::abs(signs[i]); });
        for (size_t i = 0; i < block.size; ++i) signs[i] = signs[i] == 0 ? T(0) : std::copysign(T(1), signs[i]);
        return total;
    }
    T distances[BLOCK];
    measure(block, normals, codim, signs, distances);
    const double total = sum_in_lanes<T>(block.size, [&](size_t i) { return distances[i]; });
    for (size_t i = 0; i < block.size; ++i) distances[i] = distances[i] > 0 ? 1 / distances[i] : T(0);
    for (size_t j = 0; j < codim; ++j)
        for (size_t i = 0; i < block.size; ++i) signs[j * BLOCK + i] *= distances[i];
    return total;
}

double dot(const double* left, const double* right, size_t size) {
    double total = 0;
    for (size_t k = 0; k < size; ++k) total += left[k] * right[k];
    return total;
}

// Takes from `vector` its part along each of `count` orthonormal rows.
void reject(double* vector, const double* basis, size_t count, size_t dimension) {
    for (const double* row = basis; row != basis + count * dimension; row += dimension) {
        const double along = dot(vector, row, dimension);
        for (size_t k = 0; k < dimension; ++k) vector[k] -= along * row[k];
    }
}

void orthonormalise(double* basis, size_t count, size_t dimension) {
    for (size_t j = 0; j < count; ++j) {
        double* row = basis + j * dimension;
        reject(row, basis, j, dimension);
        const double length = std::sqrt(dot(row, row, dimension));
        for (size_t k = 0; k < dimension; ++k) row[k] /= length;
    }
}

// Returns the points' mean distance from the new subspace, and the subgradient's norm.
template <typename T>
std::pair<double, double> psgm_step(const Data<T>& data, const double* state, size_t codim, double step, double* out) {
    const size_t dimension = data.dimension, size = codim * dimension;
    double *normals = out, *subgradient = normals + size;
    for (size_t k = 0; k < size; ++k) normals[k] = state[k] - step * state[size + k];
    orthonormalise(normals, codim, dimension);

    double objective = 0;
    std::fill_n(subgradient, size, 0.0);
    const Buffer<T> signs(codim * BLOCK);
    for_each_block(data, [&](const Block<T> block) {
        objective += take_signs(block, normals, codim, signs.data());
        for (size_t j = 0; j < codim; ++j)
            for (size_t k = 0; k < dimension; ++k) {
                const T *sign = signs.data() + j * BLOCK, *x = block.row(k);
                subgradient[j * dimension + k] += sum_in_lanes<T>(block.size, [=](size_t i) { return sign[i] * x[i]; });
            }
    });

    for (size_t k = 0; k < size; ++k) subgradient[k] /= double(data.count);
    for (size_t j = 0; j < codim; ++j) reject(subgradient + j * dimension, normals, codim, dimension);
    return {objective / double(data.count), std::sqrt(dot(subgradient, subgradient, size))};
}

}  // namespace

template <typename T>
Descent psgm(const Data<T>& data, double* state, size_t codim, Descent now, double demand, double least, size_t tries) {
    const size_t size = 2 * codim * data.dimension;
    const Buffer<double> trial(size);
    while (tries-- > 0) {
        const auto [objective, slope] = psgm_step(data, state, codim, now.step, trial.data());
        if (objective > now.objective - demand * now.step * now.slope * now.slope)
            now.step /= 2;
        else
            now.objective = objective, now.slope = slope, std::copy_n(trial.data(), size, state);
        if (!(now.step * now.slope > least)) break;
    }
    return now;
}

template <typename T>
size_t count_within(const Data<T>& data, const double* normals, size_t codim, double threshold) {
    size_t total = 0;
    const T limit = T(threshold);
    const Buffer<T> residuals(codim * BLOCK);
    for_each_block(data, [&](const Block<T> block) {
        T distances[BLOCK];
        if (codim == 1)
            project(block, normals, distances);
        else
            measure(block, normals, codim, residuals.data(), distances);
        std::uint32_t near = 0;
        for (size_t i = 0; i < block.size; ++i) near += std::abs(distances[i]) <= limit;
        total += near;
    });
    return total;
}

template Descent psgm(const Data<float>&, double*, size_t, Descent, double, double, size_t);
template Descent psgm(const Data<double>&, double*, size_t, Descent, double, double, size_t);
template size_t count_within(const Data<float>&, const double*, size_t, double);
template size_t count_within(const Data<double>&, const double*, size_t, double);

}  // namespace roadplane
