# Needs no files, and so carries no data licence.
rounds: 40
sources:
  - simulate: 200
    reshape: 0.5
    shadow: 0.5
