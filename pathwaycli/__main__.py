from pathwaycli.cli.main import main

main()
