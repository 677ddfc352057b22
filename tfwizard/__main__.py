from tfwizard.cli import main

main(prog_name="tfwizard")
