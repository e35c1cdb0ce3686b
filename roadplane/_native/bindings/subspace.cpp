// Bindings of the subspace solvers' loops.
#include "arrays.hpp"
#include "subspace/passes.hpp"

namespace roadplane {
namespace {

template <typename T>
std::pair<double, double> step_from(Array<const T, 2> rows, Array<const double, 3> state, double step,
                                    Array<double, 3> out) {
    const size_t dimension = rows.shape(0), count = rows.shape(1), codim = state.shape(1);
    require(count > 0 && codim > 0 && codim <= dimension && state.shape(0) == 2 && state.shape(2) == dimension &&
                out.shape(0) == 2 && out.shape(1) == codim && out.shape(2) == dimension,
            "rows must be (D, n > 0), and state and out (2, codim, D) with 0 < codim <= D");
    nb::gil_scoped_release released;
    return psgm_step(Data<T>{rows.data(), dimension, count}, state.data(), codim, step, out.data());
}

template <typename T>
size_t count_near(Array<const T, 2> rows, Array<const double, 2> normals, double threshold) {
    require(normals.shape(0) > 0 && normals.shape(1) == rows.shape(0),
            "rows must be (D, n), and normals (codim > 0, D)");
    nb::gil_scoped_release released;
    return count_within(Data<T>{rows.data(), rows.shape(0), rows.shape(1)}, normals.data(), normals.shape(0),
                        threshold);
}

template <typename T>
void bind_for(nb::module_& module) {
    module.def("psgm_step", &step_from<T>, "rows"_a.noconvert(), "state"_a.noconvert(), "step"_a, "out"_a.noconvert(),
               "From state = (B, G), write orth(B - step G) and its tangent subgradient to out.\n\n"
               "Returns the mean distance of the points from the new subspace, and the subgradient's norm.");
    module.def("count_within", &count_near<T>, "rows"_a.noconvert(), "normals"_a.noconvert(), "threshold"_a,
               "Count the points within threshold of the subspace with these orthonormal normals.");
}

}  // namespace

void bind_subspace(nb::module_& module) {
    bind_for<float>(module);
    bind_for<double>(module);
}

}  // namespace roadplane
