# conda env create -f environment.yml && conda activate mmdlib && make book VENV=
name: mmdlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - make
  - pip
  # The library's compiled dependencies
  - highspy>=1.9
  - matplotlib-base>=3.9
  - numba>=0.61.2
  - numpy>=2.2
  - pandas>=2.2.2
  - pyarrow>=17
  - scikit-learn>=1.6
  - scipy>=1.14
  # The book
  - cvxpy>=1.6
  - ipykernel
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4.2
  - jupytext>=1.16
  - papermill>=2.6
  - seaborn-base>=0.13
  # Our two distributions, and whatever else they ask for
  - pip:
      - -e .[book]
      - -e ./book
