# Sourced by `demo` and `test`: install what is missing, after saying what that is.
# They set `debian` (package names) and `python_extras`, and may set `conda`, `npm_folders`
# and `unpacked` (Debian packages that are only unpacked into .tools/).

cd "$(dirname "${BASH_SOURCE[0]}")/.."
: "${PYTHON:=python3}"
tools=$PWD/.tools

"$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
  echo "recipe needs Python 3.11 or later; set PYTHON to one" >&2
  exit 1
}

missing_debian_packages() {
  "$PYTHON" -c 'import ensurepip' 2>/dev/null || echo python3-venv
  for package in "${debian[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
  done
}

# A folder is complete if it notes the same wishes as we have now.
is_current() { [[ -f $1/.installed && $(<"$1/.installed") == "$2" ]]; }

install_from_conda_forge() {
  local prefix=$1
  shift
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  else
    .venv/bin/python -m pip install --quiet py-rattler
    .venv/bin/python scripts/conda_install.py "$prefix" "$@"
  fi
}

unpack_from_debian() (
  rm -rf "${tools:?}/$1"
  mkdir -p "$tools/$1"
  cd "$tools/$1"
  apt-get -qq -o APT::Sandbox::User=root download "$1"
  dpkg-deb --extract ./*.deb .
  rm ./*.deb
  echo "$1" >.installed
)

set_up() {
  local python_wish="$PWD $python_extras $(cksum <pyproject.toml)" absent=() plan=() name
  if command -v apt-get >/dev/null; then
    mapfile -t absent < <(missing_debian_packages)
  elif ((${#debian[@]})); then
    echo "This is not Debian or Ubuntu. Install the equivalents of: ${debian[*]}"
    unpacked=()
  fi
  ((${#absent[@]} == 0)) || plan+=("with apt-get: ${absent[*]}")
  # A checkout that was set up for the tests also serves the demo.
  is_current .venv "$python_wish" || is_current .venv "$PWD [dev] $(cksum <pyproject.toml)" ||
    plan+=("with pip, into .venv/: recipe$python_extras and the packages that it needs")
  for name in "${!conda[@]}"; do
    is_current "$tools/$name" "${conda[$name]}" ||
      plan+=("from conda-forge, into .tools/$name/: ${conda[$name]}")
  done
  for name in "${unpacked[@]}"; do
    is_current "$tools/$name" "$name" || plan+=("from Debian, unpacked into .tools/$name/: $name")
  done
  for name in "${npm_folders[@]}"; do
    is_current "$name/node_modules" "$(cksum <"$name/package.json")" ||
      plan+=("with npm, into $name/node_modules/: what its package.json lists")
  done
  ((${#plan[@]})) || return 0

  echo "This will install:"
  printf '  - %s\n' "${plan[@]}"
  if [[ -t 0 && -z ${CI:-} ]]; then
    read -r -p "Go on? [Y/n] " answer
    [[ $answer != [nN]* ]] || exit 1
  fi

  if ((${#absent[@]})) || [[ ${plan[*]} == *"from Debian"* ]]; then
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "${absent[@]}" >/dev/null
  fi
  for name in "${unpacked[@]}"; do
    is_current "$tools/$name" "$name" || unpack_from_debian "$name"
  done
  if [[ ${plan[*]} == *"with pip"* ]]; then
    "$PYTHON" -m venv .venv
    .venv/bin/python -m pip install --quiet --editable ".$python_extras"
    echo "$python_wish" >.venv/.installed
  fi
  for name in "${!conda[@]}"; do
    if ! is_current "$tools/$name" "${conda[$name]}"; then
      read -r -a specifications <<<"${conda[$name]}"
      install_from_conda_forge "$tools/$name" "${specifications[@]}"
      echo "${conda[$name]}" >"$tools/$name/.installed"
    fi
  done
  for name in "${npm_folders[@]}"; do
    if ! is_current "$name/node_modules" "$(cksum <"$name/package.json")"; then
      npm install --prefix "$name" --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
      cksum <"$name/package.json" >"$name/node_modules/.installed"
    fi
  done
}

debian=()
unpacked=()
declare -A conda=()
python_extras=''
npm_folders=()
