#' Read photos into an array
#'
#' Reads JPEG, PNG and BMP files, turns them upright, and resizes them to what a model takes.
#'
#' The values are those of TensorFlow's `tf.io.decode_image()` and `tf.image.resize()`, which
#' Keras's `image_dataset_from_directory()` uses. Each image is stretched to `size`, with no
#' cropping. Most networks want the values scaled as they were in training: MobileNet, for one,
#' takes `read_images(files, size) / 127.5 - 1`.
#'
#' A file's contents tell its format, whatever its name ends in. It may be progressive, gray or
#' CMYK, or have a palette. A PNG of 16 bits is cut to 8. Color profiles are not applied. Unlike
#' TensorFlow, thaw turns a photo as its Exif orientation says, applies a BMP's palette, and makes
#' an added alpha channel opaque at every bit depth.
#'
#' Files are read on `getOption("thaw.threads", 2)` threads. The first that is missing, damaged or
#' not an image is an error, which has that file's `path` as a field.
#'
#' @param files A character vector of paths, as from `list.files(folder, full.names = TRUE)`.
#' @param size The height and the width in pixels: two whole numbers, or one for a square.
#' @param channels 1 for gray, 3 for red, green and blue, or 4 for those and alpha. With 1 or 3, a
#'   file's alpha is dropped, and a transparent pixel has the color that is stored for it.
#' @param method `"bilinear"`, `"nearest"`, `"bicubic"` or `"area"`. `"area"` averages all the
#'   pixels of a photo that shrinks, where the others sample a few.
#' @returns A numeric array whose axes are file, height, width and channel, with values from 0 to
#'   255. `"bicubic"` overshoots that range at sharp edges. Each value takes 8 bytes, so a thousand
#'   photos of 224 by 224 pixels take 1.2 GB.
#' @seealso `vignette("photos")`, which goes from a folder of images to a classifier.
#' @examples
#' logo <- file.path(R.home("doc"), "html", "logo.jpg")
#' if (file.exists(logo)) {
#'   images <- read_images(logo, c(60, 80))
#'   print(dim(images))
#'   plot(as.raster(images[1, , , ], max = 255))
#' }
#' @export
read_images <- function(files, size, channels = 3, method = "bilinear") {
  check_character(files)
  if (missing(size)) abort_thaw("argument", "{.arg size} is missing.", arg = "size")
  is_size <- is_whole(size) && length(size) %in% 1:2 && all(size >= 1 & size < 2^31)
  check_that(is_size, "a height and a width in pixels", size, "size")
  check_that(is_number(channels) && channels %in% c(1, 3, 4), "1, 3 or 4", channels, "channels")
  check_choice(method, c("bilinear", "nearest", "bicubic", "area"))
  paths <- if (length(files) > 0) as_path(files) else files
  if (length(paths) == 1 && dir.exists(paths)) {
    abort_thaw("file", c(
      "{.file {paths}} is a folder, not an image.",
      i = "{.code list.files(folder, full.names = TRUE)} gives the paths of its files."
    ), path = paths)
  }
  with_memory_errors(.Call(c_images_read, paths, as.integer(c(rep_len(size, 2), channels)), method))
}
