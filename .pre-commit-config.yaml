# These run the ruff that `make lint` installs into .venv, so the two never disagree.
exclude: ^trainer/ui/static/uplot/  # A library, shipped as it was released.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
