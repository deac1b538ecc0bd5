site_name: pairbandit
site_description: Find the best options in as few tries as possible
use_directory_urls: false  # so that the built site also opens from disk
strict: true
hooks: [docs/hooks.py]
exclude_docs: "*.py"

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  palette: { primary: teal }
  features: [content.code.copy, navigation.sections, navigation.footer]

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks.py:PublicOnly]
            docstring_style: google
            docstring_options: { warnings: false, returns_multiple_items: false }
            docstring_section_style: list
            heading_level: 3
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - index.md
  - Tutorials: [tutorial-screen.md, tutorial-service.md, tutorial-research.md]
  - For experimenters: [app.md, screening.md, plates.md, aims.md, changing-course.md, search-spaces.md, how-to-extend.md]
  - For engineers:
      [how-to-serve.md, variants.md, retraining.md, deploying.md, how-to-recommend.md, how-to-match.md, evaluating.md]
  - For researchers: [choosing.md, research.md, papers.md, reproduction.md]
  - Methods: [methods-screens.md, methods-live.md, algorithms.md, benchmarks.md]
  - Reference: [api.md, cli.md, tables.md, formats.md, glossary.md]
  - The project: [CHANGELOG.md, CONTRIBUTING.md, code-map.md]
