#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail
umask 022 # a notebook under another user id must be able to import the libraries
cd "${AUTOGRADER_ROOT:-/autograder}"

usable_python() {
  for python in python3 python3.14 python3.13 python3.12 python3.11; do
    "$python" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' && return
  done 2> /dev/null
  return 1
}

has_seccomp() {
  "$python" -I -c 'import ctypes; ctypes.CDLL("libseccomp.so.2")' 2> /dev/null
}

# The system's package manager is used only for what the image lacks.
install_packages() {
  if command -v dnf > /dev/null; then # Fedora and Rocky
    usable_python || dnf install --assumeyes python3.12
    usable_python && has_seccomp || dnf install --assumeyes libseccomp
  elif command -v apt-get > /dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get update
    apt-get install --yes libseccomp2 python3-venv
    usable_python && return
    apt-get install --yes software-properties-common gpg-agent
    add-apt-repository --yes ppa:deadsnakes/ppa
    apt-get install --yes python3.12 python3.12-venv
  fi
}

usable_python && has_seccomp || install_packages
if ! { usable_python && has_seccomp; }; then
  echo "The grader needs Python 3.11 or later, with venv, and libseccomp. Add them to the image." >&2
  exit 1
fi

"$python" -I -m venv venv
# The wheel asks for neither Matplotlib nor SciPy, but a notebook may import them.
venv/bin/python -I -m pip install --quiet source/grade-*.whl -r source/requirements.txt \
  matplotlib scipy
venv/bin/python -I -m grader list source/assignment
