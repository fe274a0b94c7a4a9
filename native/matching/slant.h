#pragma once

#include "matching/transform.h"

namespace vw {

// From the pixels of one size of a picture to those of a size that is larger by these factors.
Transform scaling(double across, double down);

// A grey image as a distant camera at a slant would see it, up to a turn: squeezed by `tilt` along
// a direction that is `angle` radians from the vertical, and at most 45°.
//
// Such a map is a shear along the rows and a scaling of each axis, which is much faster than
// turning the image. What the shear pushes out at one side comes back in at the other, so the view
// has no empty corners.
struct Slant {
  Matrix view;
  Transform back;  // To the image's pixels, where x still has to be taken modulo the width.

  Slant(Rows grey, double tilt, double angle);
};

}  // namespace vw
