#include <cmath>

#include "bindings/images.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "bindings/sift.h"
#include "features/dense_sift.h"
#include "image/bitmap.h"
#include "image/colour_table.h"

namespace vw::bindings {

Picture::Picture(const Fields& fields)
    : original_width(fields.size("originalWidth", 1)),
      original_height(fields.size("originalHeight", 1)),
      pixels_(fields.matrix("pixels")),
      colour_table_(fields.has("colourTable") ? fields.matrix("colourTable") : nullptr),
      mask_(fields.has("mask") ? fields.matrix("mask") : nullptr),
      format_{fields.size("width", 1), fields.size("channels", 1), fields.flag("wide"),
              fields.flag("blueFirst")},
      working_width_(fields.size("workingWidth", 1)),
      working_height_(fields.size("workingHeight", 1)) {
  require(working_width_ < size_t{1} << 24 && working_height_ < size_t{1} << 24,
          "the image is too long to work on");
  require(!mask_ || (mask_->rows().is_bytes() && mask_->dims() > 0), "a mask is a grey image");
}

Matrix Picture::grey() const {
  Matrix full = to_grey(pixels_->rows(), format_);
  if (full.dims() == working_width_ && full.count() == working_height_) return full;
  return resize(full.rows(), working_width_, working_height_);
}

std::optional<Rows> Picture::as_rgb() const {
  const Rows rows = pixels_->rows();
  const bool plain =
      !colour_table_ && format_.channels == 3 && !format_.wide && !format_.blue_first;
  const bool fits = format_.width == working_width_ && rows.count == working_height_ &&
                    rows.dims == 3 * working_width_;
  return plain && fits && rows.is_bytes() ? std::optional(rows) : std::nullopt;
}

Matrix Picture::rgb(size_t width, size_t height) const {
  if (!colour_table_) return to_rgb(pixels_->rows(), format_, width, height);
  // Colours outside sRGB are cut off, so converting a mean is not the same as the mean of the
  // converted.
  constexpr size_t kLeastSide = 256;
  const size_t across = std::max(width, std::min(kLeastSide, format_.width));
  const size_t down = std::max(height, std::min(kLeastSide, pixels_->count()));
  Matrix pixels = to_rgb(pixels_->rows(), format_, across, down);
  convert_colours(pixels, colour_table_->rows());
  if (across == width && down == height) return pixels;
  return resize(pixels.rows(), {across, 3, false, false}, width, height);
}

SiftOptions sift_options(const Fields& args) {
  return {args.flag("rootSift"),    args.real("contrastThreshold"), args.real("edgeThreshold"),
          args.flag("favourLarge"), args.size("maxFeatures", 1),    args.size("minFeatures")};
}

std::vector<Keypoint> read_keypoints(const Fields& fields) {
  const auto keypoints = fields.array<Keypoint>("keypoints");
  for (const Keypoint& point : keypoints) {
    require(std::abs(point.x) < 1e9f && std::abs(point.y) < 1e9f && point.size > 1e-3f &&
                point.size < 1e9f && point.angle >= 0 && point.angle <= 360,
            "keypoints need a finite position, a positive size and an angle from 0 to 360");
  }
  return keypoints;
}

std::shared_ptr<const Features> read_features(const Fields& fields) {
  auto features = std::make_shared<Features>();
  features->width = fields.size("width", 1);
  features->height = fields.size("height", 1);
  require(features->width < size_t{1} << 31 && features->height < size_t{1} << 31,
          "the image is too large");
  features->keypoints = read_keypoints(fields);
  const size_t count = features->keypoints.size();
  const std::span<const uint8_t> descriptors = bytes_of(fields["descriptors"]);
  require(descriptors.size() == count * kDescriptorDims,
          "each keypoint needs 128 bytes of descriptor");
  features->descriptors = Matrix::copy_of(Rows::of(descriptors.data(), count, kDescriptorDims));
  return features;
}

Napi::Value to_features(Napi::Env env, const Features& features) {
  const std::span numbers(reinterpret_cast<const float*>(features.keypoints.data()),
                          features.keypoints.size() * (sizeof(Keypoint) / sizeof(float)));
  return to_object(env, {{"count", features.keypoints.size()},
                         {"keypoints", to_array(env, numbers)},
                         {"descriptors", to_array(env, features.descriptors.rows())}});
}

namespace {

Napi::Value grey(const Fields& args) {
  return run_job(
      args, [picture = Picture(Fields(args["picture"]))] { return picture.grey(); },
      to_native_matrix);
}

// Masks come as 0 and 255, or as 0 and 1, so the threshold is half of the lightest value.
Napi::Value mask(const Fields& args) {
  const auto work = [picture = Picture(Fields(args["picture"]))] {
    Matrix plane = picture.grey();
    if (const Matrix opacity = picture.opacity(); opacity.count() > 0)
      plane = resize(opacity.rows(), plane.dims(), plane.count());
    const std::span values(plane.bytes(0), plane.byte_size());
    const int half = std::ranges::max(values) / 2;
    for (uint8_t& value : values) value = value > half ? 255 : 0;
    return plane;
  };
  return run_job(args, work, to_native_matrix);
}

Napi::Value read_bitmap(const Fields& args) {
  const auto work = [file = args.matrix("file"), bmp = args.flag("bmp"),
                     most = args.size("mostPixels")] {
    return (bmp ? read_bmp : read_netpbm)({file->bytes(0), file->byte_size()}, most);
  };
  return run_job(args, work, [](Napi::Env env, Bitmap& image) {
    return to_object(env, {{"width", image.width},
                           {"height", image.height},
                           {"channels", image.channels},
                           {"wide", image.wide},
                           {"pixels", to_native_matrix(env, image.pixels)}});
  });
}

template <class Options>
Napi::Value extract(const Fields& args, Features (*find)(Rows, const Options&),
                    const Options& options) {
  const auto work = [picture = Picture(Fields(args["picture"])), find,
                     options = options]() mutable {
    if constexpr (requires { options.mask; }) options.mask = picture.mask();
    Features features = find(picture.grey().rows(), options);
    rescale(features, picture.original_width, picture.original_height);
    return features;
  };
  return run_job(args, work, to_features);
}

Napi::Value detect(const Fields& args) {
  return extract<SiftOptions>(args, sift, sift_options(args));
}

Napi::Value describe_given(const Fields& args) {
  const auto work = [picture = Picture(Fields(args["picture"])),
                     keypoints = args.array<Keypoint>("keypoints"), root = args.flag("rootSift")] {
    return describe_keypoints(picture.grey().rows(),
                              {keypoints, {}, picture.original_width, picture.original_height},
                              root);
  };
  return run_job(args, work, to_features);
}

Napi::Value describe_densely(const Fields& args) {
  return extract<DenseOptions>(args, dense_sift,
                               {args.array<uint32_t>("patchSizes"), args.size("step", 1),
                                args.flag("rootSift"), args.real("minContrast")});
}

}  // namespace

void define_features(Napi::Object exports) {
  define(exports, "readBitmap", read_bitmap);
  define(exports, "grey", grey);
  define(exports, "mask", mask);
  define(exports, "sift", detect);
  define(exports, "describeKeypoints", describe_given);
  define(exports, "denseSift", describe_densely);
}

}  // namespace vw::bindings
