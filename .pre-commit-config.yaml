# The checks of `make lint`, with the tools in .venv, so that their versions are those of constraints.txt.
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, entry: .venv/bin/ruff check --fix --force-exclude, language: system, types: [python]}
      - {id: format, name: ruff format, entry: .venv/bin/ruff format --force-exclude, language: system, types: [python]}
      - {id: mypy, name: mypy, entry: .venv/bin/mypy, language: system, types: [python], pass_filenames: false}
      - {id: layers, name: layers, entry: .venv/bin/lint-imports, language: system, types: [python], pass_filenames: false}
