// A U-Net over the window. A layer's size says what it does:
//   4  comes first, and halves the window;
//   3  keeps the image's size;
//   2  halves the image, which is kept for later;
//   1  doubles the image and adds it to the one last kept; or, as the last layer, answers for each half cell.
#pragma once

#include "road/convolution.hpp"
#include "road/inputs.hpp"

namespace roadplane {

class Network {
public:
    // Refuses layers that do not fit together.
    explicit Network(std::vector<Convolution> layers);

    // From (WINDOW, WINDOW, CHANNELS) to (SQUARES, SQUARES, HALF_CELLS).
    // The first layer gets each input plus MOST_INPUT + 1, since it takes no negative numbers.
    void run(const std::int8_t* inputs, std::uint8_t* answers) const;

private:
    std::vector<Convolution> layers;
    size_t largest = 0, kept = 0;  // bytes: of any image between layers, and of all those kept for later
};

}  // namespace roadplane
