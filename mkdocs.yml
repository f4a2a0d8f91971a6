site_name: foldwise
site_description: Supervised learning on tables
# Links end in .html, so that the site also reads from a folder.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site/hooks.py]
watch: [README.md, src]

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the network
  navigation_depth: 2
extra_css: [site/code.css, site/style.css]
markdown_extensions:
  - codehilite: {guess_lang: false}

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Limits: limits.md
  - Jobs:
      - Rank customers: analyst.md
      - Compare your method: researcher.md
      - Deploy on sensor data: engineer.md
  - Guides:
      - fitting.md
      - tables.md
      - findings.md
      - report.md
      - measures.md
      - explain.md
      - assess.md
      - benchmarking.md
      - learners.md
      - search.md
      - big-tables.md
      - streams.md
      - cluster.md
      - deploying.md
  - Methods:
      - estimates.md
      - methods.md
      - default-search.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/registries.md
      - run-folder.md
  - Figures:
      - The race: benchmarks.md
      - speed.md
      - prediction-speed.md
      - catalogue.md
  - Developing:
      - extending.md
      - architecture.md
