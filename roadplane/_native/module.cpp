// The extension module. Each file of loops binds its own functions.
#include <nanobind/nanobind.h>

#if defined(_WIN32)
#define NOMINMAX
#include <windows.h>
#endif

namespace nb = nanobind;

namespace roadplane {

void bind_ground(nb::module_& module);
void bind_cells(nb::module_& module);
void bind_cues(nb::module_& module);
void bind_labelling(nb::module_& module);
void bind_network(nb::module_& module);
void bind_paths(nb::module_& module);
void bind_frame(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_subspace(nb::module_& module);
void bind_terrain(nb::module_& module);
void bind_drive(nb::module_& module);
void bind_occupancy(nb::module_& module);
void bind_road(nb::module_& module);
void bind_vehicle(nb::module_& module);

// False too where there is no AVX2 module to load, as in a universal build for macOS.
static bool processor_has_avx2() {
#if !defined(ROADPLANE_BUILDS_AVX2)
    return false;
#elif defined(_WIN32)
    return IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE);
#else
    return __builtin_cpu_supports("avx2");
#endif
}

}  // namespace roadplane

// The extra step expands ROADPLANE_MODULE before nanobind pastes it into names.
#define DEFINE_MODULE(name, variable) NB_MODULE(name, variable)

DEFINE_MODULE(ROADPLANE_MODULE, module) {
    module.def("processor_has_avx2", &roadplane::processor_has_avx2);
    roadplane::bind_ground(module);
    roadplane::bind_cells(module);
    roadplane::bind_cues(module);
    roadplane::bind_labelling(module);
    roadplane::bind_network(module);
    roadplane::bind_paths(module);
    roadplane::bind_frame(module);
    roadplane::bind_statistics(module);
    roadplane::bind_subspace(module);
    roadplane::bind_terrain(module);
    roadplane::bind_drive(module);
    roadplane::bind_occupancy(module);
    roadplane::bind_road(module);
    roadplane::bind_vehicle(module);
}
