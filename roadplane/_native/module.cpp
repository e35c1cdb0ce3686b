// The extension module. Each file of loops binds its own functions.
#include <nanobind/stl/string.h>

#include "arrays.hpp"
#include "options.hpp"

#if defined(_WIN32)
#define NOMINMAX
#include <windows.h>
#endif

namespace roadplane {

void bind_ground(nb::module_& module);
void bind_frame(nb::module_& module);
void bind_subspace(nb::module_& module);
void bind_drive(nb::module_& module);
void bind_occupancy(nb::module_& module);
void bind_objects(nb::module_& module);
void bind_road(nb::module_& module);
namespace terrain {
void bind(nb::module_& module);
}

// How many of the wider modules, AVX2's and then AVX-512's, are built and can run here. Only the portable one knows.
[[maybe_unused]] static int wider_paths() {
#if !defined(ROADPLANE_BUILDS_AVX2)
    return 0;
#elif defined(_WIN32)
    return IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE) ? 1 : 0;
#else
#if defined(ROADPLANE_BUILDS_AVX512)
    // Unlike older ones, processors with VBMI2 keep their clock's speed.
    if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vnni")) return 2;
#endif
    return __builtin_cpu_supports("avx2") ? 1 : 0;
#endif
}

}  // namespace roadplane

// The extra step expands ROADPLANE_MODULE before nanobind pastes it into names.
#define DEFINE_MODULE(name, variable) NB_MODULE(name, variable)

DEFINE_MODULE(ROADPLANE_MODULE, module) {
#if defined(ROADPLANE_PORTABLE)
    using roadplane::Options;
    // Options live as long as their modules, which a daemon thread can keep past the exit.
    nanobind::set_leak_warnings(false);
    module.def("wider_paths", &roadplane::wider_paths);
    nanobind::class_<Options>(module, "Options", "Named numbers, which every module's loops can read.")
        .def(nanobind::init<decltype(Options::values)>());
    roadplane::terrain::bind(module);
#endif
    roadplane::bind_ground(module);
    roadplane::bind_frame(module);
    roadplane::bind_subspace(module);
    roadplane::bind_drive(module);
    roadplane::bind_occupancy(module);
    roadplane::bind_objects(module);
    roadplane::bind_road(module);
}
