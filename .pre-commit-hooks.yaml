- id: skillkeeper-check
  name: skillkeeper check
  description: Find dead links, broken scripts, secrets and other problems in agent skills.
  entry: skillkeeper check
  language: python
  # Deleting or renaming one file can break a skill that did not change, and pre-commit passes no deleted file.
  pass_filenames: false
  always_run: true
