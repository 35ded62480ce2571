"""How each tool is run. The `*_adapter` modules run in the rivals' own Python, without Skillkeeper."""
