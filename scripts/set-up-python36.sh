#!/bin/sh
# set-up-python36.sh FOLDER
# Makes a Python 3.6 without packages in FOLDER: the oldest that the agent must run on.
# If there is none to be had, it says how to get one, and fails only in CI.
folder=$1

is_36() {
    "$1" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 6))' 2>/dev/null
}

finish_with() {
    is_36 "$1" && "$1" -m venv --clear --without-pip "$folder" && exit 0
}

is_36 "$folder/bin/python" && exit 0
for python in python3.6 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.6*/bin/python; do
    finish_with "$python"
done
if command -v micromamba >/dev/null; then
    echo "Installing Python 3.6 from conda-forge into $folder-conda."
    micromamba create --yes --quiet --prefix "$PWD/$folder-conda" --channel conda-forge python=3.6
    finish_with "$folder-conda/bin/python"
fi
echo "There is no Python 3.6, so the agent cannot be tested on it. Install micromamba, or run:"
echo "    pyenv install 3.6"
[ -z "$CI" ]
