# conda env create -f environment.yml, from this folder.
# QEMU comes from the system, since conda-forge has none for Hexagon: on Debian, `apt install qemu-user`.
name: workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - lld=22
  - llvm-tools=22
  - pip
  - pip:
      - --editable .[all]
