site_name: ts-gym
use_directory_urls: false  # so that the pages also open as files
hooks: [docs/hooks.py]  # adds the home page, the reference and the files that pages link to
exclude_docs: |
  hooks.py
  __pycache__/
not_in_nav: /source/
watch: [README.md, agents, examples, ts_gym]

theme:
  name: material
  font: false  # load nothing from other hosts
  features: [content.code.copy, navigation.sections, navigation.tabs, toc.follow]
extra_css: [style.css]
extra:
  generator: false

nav:
  - Manual:
      - Start here: index.md
      - Simulating: [environments.md, own-problems.md, agents.md, experiments.md, studies.md, rl.md]
      - Real data: [own-data.md, blends.md, logs.md, in-use.md, stopping.md]
      - Background: [theory.md, papers.md, performance.md]
      - Developing: [extending.md, architecture.md]
  - Reference:
      - reference/ts_gym.md
      - reference/ts_gym_agents.md
      - reference/ts_gym.envs.md
      - reference/ts_gym.adversaries.md
      - reference/ts_gym.data.md
      - reference/ts_gym.decisions.md
      - reference/ts_gym.extending.md
      - reference/ts_gym.rl.md
      - reference/ts_gym.studies.md
      - reference/ts_gym.testing.md
      - reference/ts_gym.theory.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            line_length: 88
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true
