// Bindings of the loops for the road.
#include "arrays.hpp"

namespace roadplane {

void bind_road(nb::module_&) {}

}  // namespace roadplane
