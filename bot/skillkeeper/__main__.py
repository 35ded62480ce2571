from skillkeeper.cli.app import program

program()
