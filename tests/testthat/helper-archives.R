# A path in fixtures/<archive>.tar.xz, which is unpacked when it is first needed.
archived_fixture <- local({
  root <- tempfile("archives")
  function(archive, name) {
    for (package in c("jsonlite", "zip")) testthat::skip_if_not_installed(package)
    folder <- file.path(root, archive)
    if (!dir.exists(folder)) {
      path <- testthat::test_path("fixtures", paste0(archive, ".tar.xz"))
      utils::untar(path, exdir = folder, tar = "internal")
    }
    file.path(folder, name)
  }
})
