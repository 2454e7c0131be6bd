site_name: Serrate
site_description: Lazy, partitioned arrays for nested, ragged data
theme: readthedocs
strict: true
use_directory_urls: false
hooks: [docs/reference.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - Using Serrate:
      - arrays.md
      - tables.md
      - times.md
      - porting.md
      - reading.md
      - writing.md
      - exporting.md
      - histograms.md
      - partitions.md
      - execution.md
      - array-api.md
      - gradients.md
      - batch.md
      - physics.md
      - corrections.md
      - models.md
  - Backends:
      - backends.md
      - gpu.md
      - jax.md
  - Reference:
      - api.md
      - coverage.md
      - differences.md
      - performance.md
      - api-stability.md
  - Internals:
      - architecture.md
      - compiler.md
