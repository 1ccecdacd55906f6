#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail
umask 022 # a notebook under another user id must be able to import the libraries
cd "${AUTOGRADER_ROOT:-/autograder}"

python=python3
if ! python3 -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; then
  export DEBIAN_FRONTEND=noninteractive
  apt-get update
  apt-get install --yes software-properties-common gpg-agent
  add-apt-repository --yes ppa:deadsnakes/ppa
  apt-get install --yes python3.12 python3.12-venv libseccomp2
  python=python3.12
fi

"$python" -I -m venv venv
# The wheel asks for neither Matplotlib nor SciPy, but a notebook may import them.
venv/bin/python -I -m pip install --quiet source/grade-*.whl -r source/requirements.txt \
  matplotlib scipy
venv/bin/python -I -m grader list source/assignment
