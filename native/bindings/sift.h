#pragma once

#include "bindings/values.h"
#include "features/sift.h"

namespace vw::bindings {

SiftOptions sift_options(const Fields& args);

// The field "keypoints".
std::vector<Keypoint> read_keypoints(const Fields& fields);

}  // namespace vw::bindings
