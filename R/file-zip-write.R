# Makes a zip archive whose members are stored, not compressed. file-zip.R has the records.

# The extents of an archive of `members`, which are extents by name. A size or an offset from
# `zip64_from` on goes into Zip64 records.
zip_extents <- function(members, zip64_from = zip_overflow) {
  start <- 0
  files <- Map(names(members), members, f = function(name, content) {
    headers <- zip_headers(name, content, start, zip64_from)
    start <<- start + length(headers$member) + extents_size(content)
    extents <- join_extents(list(raw_extents(headers["member"]), content))
    list(extents = extents, entry = headers$entry)
  })
  directory <- lapply(files, `[[`, "entry")
  end <- zip_end_records(length(files), start, sum(lengths(directory)), zip64_from)
  join_extents(c(lapply(files, `[[`, "extents"), list(raw_extents(c(directory, list(end))))))
}

# A field that `values` lacks is 0, and one that is too narrow for its value has every bit set.
zip_record_bytes <- function(kind, values) {
  widths <- zip_fields[[kind]]
  numbers <- vapply(names(widths), function(name) values[[name]] %||% 0, 0)
  to_little_endian(c(zip_signatures[[kind]], pmin(numbers, 256^widths - 1)), c(4, widths))
}

# The record that comes before a `member`, and its `entry` in the directory.
zip_headers <- function(name, content, start, zip64_from) {
  name <- charToRaw(enc2utf8(name))
  size <- extents_size(content)
  is_large <- max(size, start) >= zip64_from
  fields <- list(
    version = if (is_large) 45 else 20,
    made_by = 3 * 256 + 45, # On Unix,
    attributes = strtoi("100644", 8) * 2^16, # as a plain file with these permissions.
    flags = 2^11, # The name is UTF-8.
    date = 33, # 1 January 1980, so that equal models give equal files.
    crc = .Call(c_extents_crc32, content), name_size = length(name)
  )
  record <- function(kind, numbers) {
    count <- length(numbers)
    extra <- if (is_large) to_little_endian(c(1, 8 * count, numbers), c(2, 2, rep(8, count)))
    if (is_large) numbers[] <- zip_overflow
    c(zip_record_bytes(kind, c(fields, numbers, extra_size = length(extra))), name, extra)
  }
  sizes <- c(size = size, packed_size = size)
  list(member = record("member", sizes), entry = record("entry", c(sizes, start = start)))
}

zip_end_records <- function(count, start, size, zip64_from) {
  fields <- list(count_here = count, count = count, size = size, start = start)
  zip64 <- if (start >= zip64_from || count >= 2^16 - 1) {
    own <- list(record_size = zip_record_size("end64") - 12, made_by = 45, version = 45)
    c(
      zip_record_bytes("end64", c(fields, own)),
      zip_record_bytes("locator64", list(start = start + size, disk_count = 1))
    )
  }
  c(zip64, zip_record_bytes("end", fields))
}
