# `make docs` builds this site. It first links the pages into build/pages/, laid out as in the repository, so that
# the same relative links work on the site and in plain Markdown.
site_name: tacl-sweeps
docs_dir: build/pages
site_dir: build/site
use_directory_urls: false  # so that the site also opens from the disk
strict: true
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
exclude_docs: |
  !.github/
  /examples/*/*
  !/examples/*/*.py
  !/examples/*/*.yaml

theme:
  name: readthedocs
  highlightjs: false  # Pygments does that, so the site fetches nothing from other hosts.
extra_css: [docs/style.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # GitHub's anchors

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false

nav:
  - README.md
  - Learn: [docs/concepts.md, docs/tutorial.md]
  - Run sweeps:
      - docs/search-spaces.md
      - docs/commands.md
      - docs/benchmarks.md
      - docs/scores.md
      - docs/results.md
      - docs/sharing.md
      - docs/cluster.md
      - docs/faults.md
  - Methods:
      - Overview: docs/methods.md
      - docs/methods/meta-learners.md
      - docs/methods/task-inference.md
      - docs/methods/rules.md
      - docs/methods/replay.md
      - docs/methods/baselines.md
  - Bring your own: [docs/own-data.md, docs/own-method.md, docs/own-code.md, docs/library.md]
  - Evidence: [docs/reproduction.md, docs/performance.md]
  - Reference:
      - docs/api/index.md
      - docs/api/learner.md
      - docs/api/sweeps.md
      - docs/api/methods.md
      - docs/api/benchmarks.md
      - docs/api/building-blocks.md
      - docs/formats.md
  - Project: [CONTRIBUTING.md, docs/architecture.md, CHANGELOG.md]
