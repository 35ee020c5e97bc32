# Reads zip archives as extents (file-extents.R), so that a member is neither unpacked to a folder
# nor copied. The records are those of PKWARE's APPNOTE.TXT, with Zip64.

zip_signatures <- c(
  member = 0x04034b50, entry = 0x02014b50, end = 0x06054b50, end64 = 0x06064b50,
  locator64 = 0x07064b50
)

# The width in bytes of each field of a record, after its signature.
zip_fields <- local({
  shared <- c(
    version = 2, flags = 2, method = 2, time = 2, date = 2, crc = 4, packed_size = 4, size = 4,
    name_size = 2, extra_size = 2
  )
  list(
    member = shared,
    entry = c(
      made_by = 2, shared, comment_size = 2, disk = 2, internal_attributes = 2, attributes = 4,
      start = 4
    ),
    end = c(
      disk = 2, first_disk = 2, count_here = 2, count = 2, size = 4, start = 4, comment_size = 2
    ),
    end64 = c(
      record_size = 8, made_by = 2, version = 2, disk = 4, first_disk = 4, count_here = 8,
      count = 8, size = 8, start = 8
    ),
    locator64 = c(disk = 4, start = 8, disk_count = 4)
  )
})

# In a field of four bytes, it says that the number is in a Zip64 record.
zip_overflow <- 2^32 - 1

zip_record_size <- function(kind) 4 + sum(zip_fields[[kind]])

from_little_endian <- function(bytes) sum(as.double(bytes) * 256^(seq_along(bytes) - 1))

to_little_endian <- function(numbers, widths) {
  as.raw(rep(numbers, widths) %/% 256^(sequence(widths) - 1) %% 256)
}

abort_damaged_zip <- function() {
  problem <- "It is a zip archive that is truncated or damaged. Copy or download it again."
  abort_thaw("format", problem)
}

# The fields of the record that is `at` so many bytes, or NULL if there is none of that kind.
zip_record <- function(bytes, kind, at = 0) {
  is_inside <- at >= 0 && at + zip_record_size(kind) <= length(bytes)
  if (is_inside && from_little_endian(bytes[at + 1:4]) == zip_signatures[[kind]]) {
    widths <- zip_fields[[kind]]
    Map(widths, at + 4 + cumsum(widths) - widths, f = function(width, start) {
      from_little_endian(bytes[start + seq_len(width)])
    })
  }
}

read_zip_record <- function(archive, kind, start) {
  zip_record(read_extents(archive, start, zip_record_size(kind)), kind) %||% abort_damaged_zip()
}

# The entries of an archive's files, by name. Each has the fields of its record.
list_zip <- function(archive) {
  end <- zip_end(archive)
  if (end$start + end$size > extents_size(archive) || end$count > end$size) abort_damaged_zip()
  directory <- read_extents(archive, end$start, end$size)
  at <- 0
  take <- function(size) {
    at <<- at + size
    if (at > length(directory)) abort_damaged_zip()
    directory[at - size + seq_len(size)]
  }
  entries <- lapply(seq_len(end$count), function(i) {
    entry <- zip_record(take(zip_record_size("entry")), "entry") %||% abort_damaged_zip()
    name <- take(entry$name_size)
    if (any(name == 0)) abort_damaged_zip()
    # Some of Windows's tools separate folders with a backslash.
    entry$name <- chartr("\\", "/", valid_text(rawToChar(name)))
    with_zip64_sizes(entry, take(entry$extra_size + entry$comment_size)[seq_len(entry$extra_size)])
  })
  names(entries) <- vapply(entries, `[[`, "", "name")
  entries[!endsWith(as.character(names(entries)), "/")]
}

# The record that says where the entries are. A comment of up to 64 KiB may follow it.
zip_end <- function(archive) {
  reach <- 2^16 + zip_record_size("end") + zip_record_size("locator64")
  tail <- read_extents(archive, max(0, extents_size(archive) - reach))
  signature <- to_little_endian(zip_signatures[["end"]], 4)
  for (at in rev(grepRaw(signature, tail, fixed = TRUE, all = TRUE)) - 1) {
    end <- zip_record(tail, "end", at)
    if (is.null(end) || at + zip_record_size("end") + end$comment_size > length(tail)) next
    locator <- zip_record(tail, "locator64", at - zip_record_size("locator64"))
    return(if (is.null(locator)) end else read_zip_record(archive, "end64", locator$start))
  }
  abort_damaged_zip()
}

# `extra` is a series of blocks, each after its id and size. Zip64's has the id 1.
with_zip64_sizes <- function(entry, extra) {
  fields <- Filter(function(name) entry[[name]] == zip_overflow, c("size", "packed_size", "start"))
  at <- 0
  while (length(fields) > 0 && from_little_endian(extra[at + 1:2]) != 1) {
    at <- at + 4 + from_little_endian(extra[at + 3:4])
    if (at >= length(extra)) abort_damaged_zip()
  }
  entry[fields] <- lapply(seq_along(fields), function(i) {
    from_little_endian(extra[at + 8 * i - 4 + 1:8])
  })
  entry
}

# The extents of an entry's content, whose checksum has been verified.
zip_member <- function(archive, entry) {
  is_encrypted <- entry$flags %% 2 == 1
  if (is_encrypted || !entry$method %in% c(stored = 0, deflated = 8)) {
    abort_thaw("format", c(
      "Its {.file {entry$name}} is encrypted, or compressed in a way that thaw lacks.",
      i = "Unzip it, and read the folder."
    ))
  }
  header <- read_zip_record(archive, "member", entry$start)
  start <- entry$start + zip_record_size("member") + header$name_size + header$extra_size
  content <- slice_extents(archive, start, entry$packed_size)
  if (entry$method != 0) {
    inflated <- .Call(c_extents_inflate, content, entry$size) %||% abort_damaged_zip()
    content <- raw_extents(list(inflated))
  }
  is_sound <- extents_size(content) == entry$size && .Call(c_extents_crc32, content) == entry$crc
  if (is_sound) content else abort_damaged_zip()
}
