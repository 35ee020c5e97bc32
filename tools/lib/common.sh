# shellcheck shell=sh
# Shared by the scripts in tools/, which source it. It moves to the package's root.
set -eu
cd "$(dirname "$0")"
until [ -f DESCRIPTION ]; do cd ..; done
mkdir -p build/library
R_LIBS="$PWD/build/library${R_LIBS:+:$R_LIBS}"
MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)}
export R_LIBS MAKEFLAGS

has_apt() { command -v apt-get >/dev/null; }

# Scripts that run side by side take turns, since apt refuses a second process.
apt_lock=$PWD/build/apt.lock
apt_get() {
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  flock --close "$apt_lock" $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

apt_install() {
  echo "Installing $*" >&2
  [ -n "${apt_is_updated:-}" ] || apt_get update
  apt_is_updated=yes
  apt_get install --no-install-recommends "$@" >/dev/null
}

# Takes Debian's names. On other systems, `configure` or the shell names what is missing.
need_system_packages() {
  has_apt || return 0
  missing=""
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing="$missing $package"
  done
  [ -z "$missing" ] || apt_install $missing
}

missing_r_packages() {
  Rscript -e 'for (name in commandArgs(TRUE)) if (!nzchar(system.file(package = name))) cat(name, "")' "$@"
}

# Takes the system's builds if they suit this R, and the rest from CRAN, into build/library.
need_r_packages() {
  missing=$(missing_r_packages "$@")
  [ -n "$missing" ] || return 0
  if ! has_apt; then
    echo "Install these R packages first: $missing" >&2
    exit 1
  fi
  if [ "$(R RHOME)" = /usr/lib/R ]; then
    apt_install $(for name in $missing; do echo "r-cran-$name"; done | tr '[:upper:]' '[:lower:]') ||
      true
  fi
  need_cran_packages "$@"
}

# Installs into the first library of R_LIBS.
need_cran_packages() {
  missing=$(missing_r_packages "$@")
  [ -z "$missing" ] || Rscript -e '
    if ("@CRAN@" %in% getOption("repos")) chooseCRANmirror(ind = 1, local.only = TRUE)
    install.packages(commandArgs(TRUE))' $missing
}

# Puts the programs of packages from conda-forge first on the path.
# Usage: need_conda_package NAME=VERSION [COMPANION...]
need_conda_package() {
  prefix=$PWD/build/conda/$(echo "$1" | tr '=' -)
  [ -d "$prefix/bin" ] || micromamba create -qy -p "$prefix" -c conda-forge "$@" >&2
  PATH=$prefix/bin:$PATH
}

# Makes later builds with the same flags reuse the compiler's work, in whichever folder they run.
share_compilations() {
  need_system_packages ccache
  export PATH="/usr/lib/ccache:$PATH" CCACHE_DIR="$PWD/build/ccache" CCACHE_NOHASHDIR=1
}

need_engine_packages() {
  need_system_packages make pkg-config $(sed -n 's/^Debian: //p' tools/libraries/libraries.dcf)
}

need_test_packages() {
  need_r_packages bit64 callr cli generics jsonlite knitr Matrix rlang RSQLite testthat withr zip
}

# Builds the checkout into build/library, unless THAW_IS_BUILT says that other scripts are using it.
# Usage: install_thaw [OPTION OF R CMD INSTALL...]
install_thaw() {
  [ -z "${THAW_IS_BUILT:-}" ] || return 0
  need_engine_packages
  need_r_packages cli generics jsonlite rlang
  echo "Building thaw" >&2
  R CMD INSTALL --library=build/library "$@" . >build/install.log 2>&1 || {
    tail -n 40 build/install.log >&2
    exit 1
  }
}
