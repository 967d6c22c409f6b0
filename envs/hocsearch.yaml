# What the jobs need on the CPU, for `snakemake --sdm conda`.
# The pins are pyproject.toml's. Jobs take hocsearch itself from the installation that starts them.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - libegl # Open3D links against these four.
  - libgl
  - libgomp
  - libusb
  - pip
  - pip:
      - av==18.1.1
      - dracopy==2.2.0
      - h5py==3.16.0
      - huggingface-hub==2.9.0
      - jinja2==3.1.6
      - loky==3.7.0
      - lz4==4.4.5
      - lzfse==0.4.2.post1
      - mapbox-earcut==2.1.0
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - open3d==0.20.0
      - opencv-python-headless==4.14.0.94
      - pillow==13.0.0
      - platformdirs==4.16.0
      - psutil==7.2.2
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - safetensors==0.8.0
      - scipy==1.17.1
      - tinyobjloader==2.0.0rc13
      - torch==2.13.0
      - transformers==5.27.1
      - trimesh==5.2.6
      - typer==0.35.0
      - usd-core==26.11
