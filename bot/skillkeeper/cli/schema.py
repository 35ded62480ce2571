import click

from skillkeeper.cli.invocation import json_flag, show


@click.command(epilog="\b\nExample:\n  skillkeeper schema > .github/skillkeeper.schema.json")
@json_flag
def schema(as_json: bool) -> None:
    """Print the JSON Schema of skillkeeper.toml, for editors.

    `init` saves it in the repository. Save it again after an upgrade, so that your editor knows new keys.
    """
    from skillkeeper.config.schema import schema_text

    show(schema_text().rstrip())
