# conda env create -f environment.yml, from this folder.
# QEMU comes from the system, since conda-forge has none for Hexagon: on Debian, `apt install qemu-user`.
name: workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - lld=22
  - llvm-tools=22
  - lazy-loader>=0.4
  - llvmlite=0.50
  - matplotlib-base>=3.10
  - numpy>=2.0
  - orjson>=3.10
  - pandas>=2.2
  - pyelftools>=0.31
  - pygments>=2.18
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - distributed>=2025.4
  - pyarrow>=16
  - pip
  - pip:
      - --editable .[all]
