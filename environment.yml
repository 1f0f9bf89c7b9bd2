# From a clone: conda env create -f environment.yml && conda activate lyaviz
name: lyaviz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pytorch-cpu>=2.11
  - astropy-base>=7.2
  - bokeh>=3.8,<3.11
  - charset-normalizer>=3
  - h5py>=3.15
  - holoviews>=1.22,<2
  - jinja2>=3
  - lazy-loader>=0.4
  - matplotlib-base>=3.10
  - numpy>=2.1,<3
  - pandas>=2.2
  - panel>=1.9.4,<1.13
  - param>=2.4,<3
  - safetensors>=0.7
  - scikit-learn>=1.6
  - scipy>=1.16
  - tornado>=6.2
  - tqdm>=4.66
  - pip
  - pip:
      - .
