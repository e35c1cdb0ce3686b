// Bindings of the loops for a map's terrain.
#include "arrays.hpp"

namespace roadplane {

void bind_terrain(nb::module_&) {}

}  // namespace roadplane
