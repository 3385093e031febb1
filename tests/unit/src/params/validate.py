"""Usage: validate.py SCHEMA CASES. Prints a line for each document in the list CASES: "valid", or why not."""

import importlib
import json
import sys
from pathlib import Path


def main() -> None:
    # Imported by name, so that type checking needs no stubs for it.
    validator = importlib.import_module("jsonschema").Draft202012Validator
    schema, cases = (json.loads(Path(name).read_text(encoding="utf-8")) for name in sys.argv[1:3])
    validator.check_schema(schema)
    for case in cases:
        errors = [f"invalid at {list(error.path)}" for error in validator(schema).iter_errors(case)]
        print(errors[0] if errors else "valid")


if __name__ == "__main__":
    main()
