// Bindings of the subspace solvers' loops.
#include "arrays.hpp"
#include "subspace/passes.hpp"

namespace roadplane {
namespace {

template <typename T>
std::tuple<double, double, double> steps_from(Array<const T, 2> rows, Array<double, 3> state,
                                              std::array<double, 3> pace, double demand, double least, size_t tries) {
    const size_t dimension = rows.shape(0), count = rows.shape(1), codim = state.shape(1);
    require(count > 0 && codim > 0 && codim <= dimension && state.shape(0) == 2 && state.shape(2) == dimension,
            "rows must be (D, n > 0), and state (2, codim, D) with 0 < codim <= D");
    nb::gil_scoped_release released;
    const Data<T> data = {rows.data(), dimension, count};
    const Descent end = psgm(data, state.data(), codim, {pace[0], pace[1], pace[2]}, demand, least, tries);
    return {end.step, end.objective, end.slope};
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
    module.def("psgm_steps", &steps_from<T>, "rows"_a.noconvert(), "state"_a.noconvert(), "pace"_a, "demand"_a,
               "least"_a, "tries"_a,
               "Moves state = (B, G) by PSGM's steps. A pace is the step, the objective and the norm of G.");
    module.def("count_within", &count_near<T>, "rows"_a.noconvert(), "normals"_a.noconvert(), "threshold"_a,
               "Count the points within threshold of the subspace with these orthonormal normals.");
}

}  // namespace

void bind_subspace(nb::module_& module) {
    bind_for<float>(module);
    bind_for<double>(module);
}

}  // namespace roadplane
