site_name: stability
theme: readthedocs
extra_css: [style.css]
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      custom_templates: docs/templates
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false }
            filters: ["!^_", "!^(finely_measured|imbalance_doubts)$"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Quick start: index.md
  - How-to guides:
      - shifts.md
      - choosing-a-model.md
      - explaining.md
      - metrics.md
      - new-site.md
      - robust-training.md
      - audits.md
      - large-data.md
  - Reference:
      - inputs.md
      - sets.md
      - comparing.md
      - distances.md
      - bounds.md
      - command-line.md
      - audit-file.md
      - report-format.md
      - api.md
  - Methods:
      - methods/worst-case.md
      - methods/metrics.md
      - methods/explanations.md
      - methods/observed.md
      - methods/robust.md
  - Project:
      - figures.md
      - development.md
